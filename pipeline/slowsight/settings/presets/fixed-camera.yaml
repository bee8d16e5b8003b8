# Rigs, microscopes and surveillance. The empty scene and slow changes of light are taken out of each frame.
# Nothing here is auto: on such footage the label-free score rewards a model for learning the time of day.
background: true
background_method: empty-scene
jitter: true
layers:
  1: {mean_removal: 0}  # With the scene gone, a patch's brightness says whether a subject is there.
  all: {ridge: 1}
  -3: {landmarks: 64, features: 32, lag: 2}
  -2: {landmarks: 96, features: 48, lag: 4}
  -1: {landmarks: 128, features: 64, lag: 8}
