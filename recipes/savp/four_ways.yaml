# SAVP itself on the four-ways data: the VAE with both discriminators.
extends: savp/four_ways_vae
model:
  variant: vae_gan
  discriminator_filters: 4
  judged_frames: 4
  kl_weight: 0.1
train:
  optimizer: {beta_1: 0.5}
