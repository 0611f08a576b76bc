# OpenSTL's sizes and its 200-epoch schedule. Published by OpenSTL: MSE 22.55, summed over a frame.
#   vpk train mim/moving_mnist data.path=path/to/mnist
extends: convlstm/moving_mnist
model:
  type: mim
  equations: openstl
  filters: 128
  layers: 4
  kernel_size: 5
  patch_size: 4
  sampling: {type: scheduled, steps: 50000}
