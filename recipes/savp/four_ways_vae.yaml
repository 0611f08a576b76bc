# A square leaves in one of four directions. Each sample should show one of them, sharply.
data:
  type: four_ways
model:
  type: savp
  variant: vae
  latent_size: 2
  latent_per: clip  # with one for each step, most samples change course
  down_filters: [8, 16]
  up_filters: [8, 8]
  head_filters: 8
  kernel_size: 3
  norm: layer
  init_scale: 0.1
  initial_log_variance: -6  # from 0, the latent goes unused and the forecast blurs
  encoder_filters: [16, 32]
  loss: mse  # under mae, the safest guess is a blank frame
  kl_weight: 4e-4
  kl_ramp: [0.45, 0.7]
train:
  steps: 1500
  batch_size: 12
  optimizer:
    type: adam
    learning_rate: {type: linear, peak: 1e-3, decay: 0.3}  # faster, and kernel taps die
  clip_norm: 0.3
  checkpoint_every: 200
  validation_clips: 16
eval:
  metrics: [mse]
