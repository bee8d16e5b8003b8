# Section 5 of the paper: disks, the pairs basis (Proposition 5.2), Definition 5.1 and eq. 12.
layers:
  1: {shape: disk}
  all: {shape: disk, basis: pairs, operator: projector, sharpness: paper}
  -3: {features: 32, lag: 2}
  -2: {features: 48, lag: 4}
  -1: {features: 64, lag: 8}
