data:
  type: arrays
  axes: NTHWC
  key: null
  time_key: null
  pattern: null
  range: [-32.0, 70.0]
  gain: 0.5
  offset: -32.0
  lookup: null
  no_data: 255.0
  dry: null
  floor: null
  units: dBZ
  size: null
  time_step: null
  validation: 0.1
  test: 0.1
  stride: 1
  split: sequences
  held_out_stride: null
  path: radar.npy
  context: 2
  horizon: 2
model: {type: convlstm, filters: 2, layers: 1, kernel_size: 3, norm: none, use_bias: false, patch_size: 2, residual: true, sampling: null, loss: null}
train:
  optimizer: {type: adam, beta_1: 0.9, beta_2: 0.999, epsilon: 1e-08, learning_rate: 0.05}
  monitor: {type: mse}
  steps: 2
  batch_size: 2
  augment: null
  from_run: null
  checkpoint_every: 200
  validate_every: null
  validate_first: false
  validation_clips: 128
  strategy: auto
  seed: 0
  accumulate: 1
  clip_norm: null
  precision: float32
  validation_samples: null
  keep: auto
eval:
  metrics:
  - {type: mse}
  - {type: csi, thresholds: null, leads: pooled}
  split: test
  clips: null
  batch_size: 16
  baselines: null
  convention: default
  samples: 1
  seed: 0
