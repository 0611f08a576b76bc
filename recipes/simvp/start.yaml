# What `vpk init --model simvp` starts from, and docs/comparison.md trains.
extends: convlstm/start
model:
  type: simvp
  filters: 16
  translator_filters: 80
  layers: 4
  blocks: 4
  mlp_ratio: 2
  residual: true
  loss: [mse, {type: mae, weight: 0.1}]
train:
  batch_size: 8
  optimizer:
    learning_rate: {peak: 5e-3}
