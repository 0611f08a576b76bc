data: {type: moving_dot, side: 18, context: 2, margin: 3, noise: 0.0, train_clips: 1000, held_out_clips: 16}
model: {type: cpnet_toy, design: cpnet, k: 4, displacements: true, point: null, classes: null}
train:
  optimizer:
    type: adam
    beta_1: 0.9
    beta_2: 0.999
    epsilon: 1e-08
    learning_rate: {type: linear, peak: 0.03, decay: 0.3}
  monitor: {type: cross_entropy}
  steps: 10
  batch_size: 4
  augment: null
  from_run: null
  checkpoint_every: 480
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
  - {type: top1}
  - {type: cross_entropy}
  split: test
  clips: 2
  batch_size: 16
  baselines: null
  convention: default
  samples: 1
  seed: 0
  hindsight: true
