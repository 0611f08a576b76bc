# What `vpk init --model savp` starts from, and docs/comparison.md trains.
extends: convlstm/start
model:
  type: savp
  variant: vae
  latent_size: 4
  latent_per: clip
  down_filters: [16, 32]
  up_filters: [16, 8]
  plain_levels: 1
  head_filters: 8
  kernel_size: 3
  norm: layer
  init_scale: 0.1
  encoder_filters: [8, 16, 32]
  loss: [mse, {type: mae, weight: 0.1}]
train:
  clip_norm: 0.3
  optimizer:
    learning_rate: {peak: 2e-3}
