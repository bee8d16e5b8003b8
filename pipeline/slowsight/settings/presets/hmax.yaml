# Section 1 of the paper: templates with max pooling (eqs 1 and 2). Only the certificate uses the lags.
layers:
  1: {shape: disk}
  all: {shape: disk, basis: templates, pooling: max, features: 48}
  -3: {features: 64, lag: 2}
  -2: {features: 96, lag: 4}
  -1: {features: 128, lag: 8}
