# Every part, the discriminator too, trained in seconds. It shows that things work; no more.
extends: wavelet_gan/digits
data:
  size: [16, 16]
  digit_size: 10
  context: 3
  horizon: 2
  held_out_clips: 32
model:
  filters: [4, 8, 8, 8]
  dense_layers: 2
  output_bias: 0
  loss: null
  adversarial_weight: 0.01
  discriminator_filters: [8, 8]
  discriminator_norm: clip
train:
  steps: 240
  checkpoint_every: 120
