# OpenSTL's sizes and its 200-epoch schedule. Published by OpenSTL: MSE 22.06, summed over a frame.
#   vpk train predrnnpp/moving_mnist data.path=path/to/mnist
extends: convlstm/moving_mnist
model:
  type: predrnnpp
  filters: 128
  layers: 4
  kernel_size: 5
  patch_size: 4
  sampling: {type: scheduled, steps: 50000}
train:
  optimizer:
    learning_rate: {peak: 1e-4}
