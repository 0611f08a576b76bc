data:
  type: moving_mnist
  digits: auto
  stochastic: false
  size: [32, 32]
  digit_size: null
  digits_per_clip: 1
  held_out_clips: 32
  validate_on_test: false
  path: null
  context: 4
  horizon: 4
  damage: null
model:
  type: tau
  divergence_weight: 0.1
  temperature: 0.1
  filters: 8
  translator_filters: 32
  layers: 2
  blocks: 2
  encoder_kernel_size: 3
  decoder_kernel_size: 3
  mlp_ratio: 2.0
  dropout: 0.0
  drop_path: [0.0, 0.0]
  residual: false
  loss: null
train:
  optimizer: {type: adam, beta_1: 0.9, beta_2: 0.999, epsilon: 1e-08, learning_rate: 0.005}
  monitor: {type: mse}
  steps: 10
  batch_size: 8
  augment: null
  from_run: null
  checkpoint_every: 100
  validate_every: null
  validate_first: false
  validation_clips: 2
  strategy: auto
  seed: 0
  accumulate: 1
  clip_norm: null
  precision: float32
  validation_samples: null
  keep: last
eval:
  metrics:
  - {type: mse}
  - {type: mae}
  - {type: psnr}
  - {type: ssim}
  split: test
  clips: 2
  batch_size: 16
  baselines: null
  convention: default
  samples: 1
  seed: 0
  hindsight: true
