# The VAE and both discriminators on the four-ways data.
extends: savp/four_ways_vae
model:
  variant: vae_gan
  discriminator_filters: 4
  judged_frames: 4
  kl_weight: 0.03
  kl_ramp: [0.4, 0.6]
  feature_weight: 0.5  # on a black background, 10 would swamp the pixel loss
train:
  steps: 1100
  optimizer: {beta_1: 0.5}
  clip_norm: 30
