# A square leaves in one of four directions. Each sample should show one of them, sharply.
data:
  type: four_ways
model:
  type: savp
  variant: vae
  latent_size: 4
  down_filters: [8, 16]
  up_filters: [8, 8]
  head_filters: 8
  kernel_size: 3
  norm: layer
  encoder_filters: [16, 32]
  sampling: {type: inverse_sigmoid, k: 50}
  loss: mse  # under mae, the safest guess is a blank frame
  kl_weight: 1e-3
  kl_ramp: [0.2, 0.45]
train:
  steps: 1500
  batch_size: 16
  optimizer:
    type: adam
    learning_rate: {type: linear, peak: 3e-3}
  checkpoint_every: 250
eval:
  metrics: [mse]
