# The same on Moving MNIST, from real digits.
extends: compare/kth
data:
  type: moving_mnist
  digits: mnist
  size: [64, 64]
  context: 10
  horizon: 10
  held_out_clips: 256
eval:
  baselines: [flow, {type: constant, value: 0}]
