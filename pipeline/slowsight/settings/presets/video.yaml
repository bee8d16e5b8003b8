# General footage. Jitter teaches the changes of framing and light that the corpus may not show, and stays
# on unless many clips show that it does harm.
jitter: auto
layers:
  1: {mean_removal: 0.9, contrast_floor: 0.1}
  all: {ridge: auto}
  -3: {landmarks: 64, features: 32, lag: 2}
  -2: {landmarks: 96, features: 48, lag: 4}
  -1: {landmarks: 128, features: 64, lag: 8}
