# What `vpk init --model convlstm` starts from, and docs/comparison.md trains.
data: {type: videos}
model:
  type: convlstm
  filters: 64
  layers: 2
  kernel_size: 3
  patch_size: 4
  norm: channel
  residual: true
  loss: [mse, {type: mae, weight: 0.1}]  # mae keeps a still background from drifting
train:
  batch_size: 4
  optimizer:
    type: adam
    learning_rate: {type: one_cycle, peak: 3e-3, warmup: 0.1}
