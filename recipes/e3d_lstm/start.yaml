# What `vpk init --model e3d_lstm` starts from, and docs/comparison.md trains.
extends: convlstm/start
model:
  type: e3d_lstm
  filters: 16
  layers: 2
  kernel_size: 3
  patch_size: 4
  norm: channel
  window: 2  # attention over all earlier memories would take most of the time on a CPU
  residual: true
  loss: [mse, {type: mae, weight: 0.1}]
train: {batch_size: 2}
