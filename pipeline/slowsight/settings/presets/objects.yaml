# Things that turn, move or deform. A small ridge at the top lets slowness decide almost alone there,
# and a larger one below keeps the lower layers general, for objects never seen.
layers:
  1: {mean_removal: 0.9}
  all: {ridge: 1}
  -3: {landmarks: 64, features: 32, lag: 2}
  -2: {landmarks: 96, features: 48, lag: 4}
  -1: {landmarks: 128, features: 64, lag: 8, ridge: 0.3}
