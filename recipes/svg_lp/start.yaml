# What `vpk init --model svg_lp` starts from, and docs/comparison.md trains.
extends: convlstm/start
model:
  type: svg_lp
  filters: [8, 16, 32, 64]
  features: 64
  latent_size: 4
  units: 128
  layers: 1
  loss: [mse, {type: mae, weight: 0.1}]
train: {batch_size: 32}
