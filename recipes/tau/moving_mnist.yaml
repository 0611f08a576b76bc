# OpenSTL's sizes and its 200-epoch schedule. Published by OpenSTL: MSE 24.60, summed over a frame.
#   vpk train tau/moving_mnist data.path=path/to/mnist
extends: simvp/moving_mnist
model:
  type: tau
  filters: 64
  translator_filters: 512
  layers: 4
  blocks: 8
  drop_path: [0.01, 0]  # what OpenSTL does for drop_path=0
