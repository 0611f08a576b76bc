# SAVP itself on the four-ways data: the VAE with both discriminators.
extends: savp/four_ways_vae
model:
  variant: vae_gan
  discriminator_filters: 4
  judged_frames: 4
  kl_weight: 0.2
train:
  batch_size: 8
  clip_norm: 30
  optimizer: {beta_1: 0.5}
