# What `vpk init --model tau` starts from, and docs/comparison.md trains.
extends: simvp/start
model:
  type: tau
  filters: 16
  translator_filters: 80
  layers: 4
  blocks: 4
  mlp_ratio: 2
  residual: true
  loss: [mse, {type: mae, weight: 0.1}]
