# What `vpk init --model mim` starts from, and docs/comparison.md trains.
extends: convlstm/start
model:
  type: mim
  filters: 32
  layers: 2
  kernel_size: 3
  patch_size: 4
  norm: channel
  residual: true
  loss: [mse, {type: mae, weight: 0.1}]
