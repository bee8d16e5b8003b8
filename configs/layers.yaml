# The preset `objects` at 32 × 32, with every setting of a layer written out.
size: 32
preset: objects
seed: 0
holdout: 0.2
jitter: false

layers:
  1:
    window: 4
    stride: 2
    shape: square
    lag: 1
    sharpness: variance
    encoding: contrast
    mean_removal: 0.9
    contrast_floor: 0.2
    binary_level: null
  all:
    window: 3
    stride: 2
    shape: square
    sharpness: variance
    basis: landmarks
    pairs: auto
    whitening_floor: 1e-3
    operator: weighted
    ridge: 1
    alpha: null
    templates: corpus
    pooling: mean
  2: {landmarks: 64, features: 32, lag: 2}
  3: {landmarks: 96, features: 48, lag: 4}
  4: {landmarks: 128, features: 64, lag: 8, ridge: 0.3}
