# General footage. Jitter teaches the changes of framing and light that the corpus may not show.
jitter: true
layers:
  1: {mean_removal: 0.9, contrast_floor: 0.1}
  all: {ridge: 1}
  -3: {landmarks: 64, features: 32, lag: 2}
  -2: {landmarks: 96, features: 48, lag: 4}
  -1: {landmarks: 128, features: 64, lag: 8}
