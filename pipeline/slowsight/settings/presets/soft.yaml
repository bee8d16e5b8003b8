# Section 3 of the paper: templates with mean pooling (Definition 3.1). Only the certificate uses the lags.
layers:
  1: {shape: disk}
  all: {shape: disk, basis: templates, pooling: mean, features: 48}
  -3: {features: 64, lag: 2}
  -2: {features: 96, lag: 4}
  -1: {features: 128, lag: 8}
