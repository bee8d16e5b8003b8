# Rigs, microscopes and surveillance. Each clip's background is removed, and a large ridge keeps the
# model from latching on to what is left of it.
background: true
layers:
  all: {ridge: 3}
  -3: {landmarks: 64, features: 32, lag: 2}
  -2: {landmarks: 96, features: 48, lag: 4}
  -1: {landmarks: 128, features: 64, lag: 8}
