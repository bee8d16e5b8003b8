# As near to the paper as can be: images of ±1 (Hypothesis 2.1, eq. 5) and eq. 14 with a given α.
size: 32
preset: paper
pairs: 1000
layers:
  1: {encoding: binary}
  all: {alpha: 2}
