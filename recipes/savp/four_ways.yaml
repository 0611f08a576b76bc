# SAVP itself on the four-ways data: a latent for each step, and both discriminators.
# The run is short: it shows stable training and varied samples, not sharp ones.
extends: savp/four_ways_vae
model:
  variant: vae_gan
  latent_size: 4
  latent_per: step
  discriminator_filters: 4
  judged_frames: 4
  kl_weight: 0.01
  kl_ramp: [0.6, 0.8]
  feature_weight: 0.5  # on a black background, 10 would swamp the pixel loss
train:
  steps: 300
  batch_size: 8
  optimizer: {beta_1: 0.5}
  clip_norm: 30
  checkpoint_every: 50
