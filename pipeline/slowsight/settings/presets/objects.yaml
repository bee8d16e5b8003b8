# Things that turn, move or deform. There is no jitter, so the model learns only the changes that the footage shows.
layers:
  1: {mean_removal: 0.9}
  all: {ridge: auto}
  -3: {landmarks: 64, features: 32, lag: 2}
  -2: {landmarks: 96, features: 48, lag: 4}
  -1: {landmarks: 128, features: 64, lag: 8}
