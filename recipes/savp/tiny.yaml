# A VAE and a GAN that train in seconds, on digits drawn on the spot. It shows that things work.
data:
  type: moving_mnist
  size: [16, 16]
  digit_size: 8
  digits_per_clip: 1
  context: 2
  horizon: 3
  held_out_clips: 16
model:
  type: savp
  latent_size: 4
  down_filters: [8]
  up_filters: [8]
  head_filters: 8
  kernel_size: 3
  norm: layer
  encoder_filters: [8]
  discriminator_filters: 2
  judged_frames: 4
  loss: mse
train:
  steps: 80
  batch_size: 4
  optimizer: {type: adam, beta_1: 0.5, learning_rate: 5e-3}
  checkpoint_every: 80
