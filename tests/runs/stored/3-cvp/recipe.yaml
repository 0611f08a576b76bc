data:
  type: falling_stacks
  blocks: [2, 3]
  size: 16
  every: 4
  push: true
  shuffle: true
  train_scenes: 64
  held_out_scenes: 8
  seed: 0
  context: 1
  horizon: 2
model:
  type: cvp
  encoder: small
  pretrained: true
  weights: null
  half_size: 0.125
  appearance: 4
  filters: [8, 8]
  norm: none
  fusion: late
  mask_power: 1.0
  predictor: graph
  edges: null
  blocks: 1
  start_still: true
  latent: trajectory
  latent_size: 2
  location_weight: 100.0
  kl_weight: 0.01
  decoded_steps: null
train:
  optimizer: {type: adam, beta_1: 0.9, beta_2: 0.999, epsilon: 1e-08, learning_rate: 0.01}
  monitor: {type: mse}
  steps: 10
  batch_size: 4
  augment: null
  from_run: null
  checkpoint_every: 160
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
  - {type: location_error}
  - {type: mse}
  split: test
  clips: 2
  batch_size: 16
  baselines: null
  convention: default
  samples: 1
  seed: 0
  hindsight: true
