# OpenSTL's sizes and its 200-epoch schedule. Published by OpenSTL: MSE 35.97, summed over a frame.
# Its cell differs from this one (docs/e3d-lstm.md), so the scores will too.
#   vpk train e3d_lstm/moving_mnist data.path=path/to/mnist
extends: convlstm/moving_mnist
model:
  type: e3d_lstm
  filters: 128
  layers: 4
  kernel_size: 5
  patch_size: 4
  sampling: {type: scheduled, steps: 50000}
train:
  optimizer:
    learning_rate: {peak: 1e-4}
