data:
  type: moving_mnist
  digits: auto
  size: [12, 12]
  digit_size: null
  digits_per_clip: 2
  held_out_clips: 2
  path: null
  context: 2
  horizon: 2
model: {type: mim, equations: paper, non_stationary: true, stationary: true, filters: 2, layers: 2, kernel_size: 3, norm: channel, use_bias: false, patch_size: 2, residual: false, sampling: null, loss: null}
train:
  optimizer: {type: adam, beta_1: 0.9, beta_2: 0.999, epsilon: 1e-08, learning_rate: 0.001}
  monitor: {type: mse}
  steps: 2
  batch_size: 2
  augment: null
  checkpoint_every: 200
  validate_every: null
  validation_clips: 128
  strategy: auto
  seed: 0
eval:
  metrics:
  - {type: mse}
  - {type: mae}
  - {type: psnr}
  - {type: ssim}
  split: test
  clips: null
  batch_size: 16
