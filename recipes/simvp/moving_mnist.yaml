# OpenSTL's sizes and its 200-epoch schedule. Published by OpenSTL: MSE 26.69, summed over a frame.
#   vpk train simvp/moving_mnist data.path=path/to/mnist
extends: convlstm/moving_mnist
model:
  type: simvp
  filters: 64
  translator_filters: 512
  layers: 4
  blocks: 8
  drop_path: [0.01, 0]  # what OpenSTL does for drop_path=0
train:
  optimizer:
    learning_rate: {peak: 1e-3}
