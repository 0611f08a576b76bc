# OpenSTL's sizes and its 200-epoch schedule. Published by OpenSTL: MSE 29.80, summed over a frame.
#   vpk train convlstm/moving_mnist data.path=path/to/mnist
data:
  type: moving_mnist
  digits: mnist
  context: 10
  horizon: 10
model:
  type: convlstm
  filters: 128
  layers: 4
  kernel_size: 5
  patch_size: 4
  sampling: {type: scheduled, steps: 50000}
train:
  steps: 125000  # 200 epochs of 10,000 clips
  batch_size: 16
  optimizer:
    type: adam
    learning_rate: {type: one_cycle, peak: 5e-4}
  checkpoint_every: 625
eval:
  convention: openstl  # adds mse_sum, the published form
