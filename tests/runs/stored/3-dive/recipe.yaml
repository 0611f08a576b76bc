data:
  type: missing_digits
  scenario: vanishing
  gap: 1
  speed: 0.1
  warp: vertical
  digits: auto
  size: [16, 16]
  digit_size: 10
  digits_per_clip: 1
  held_out_clips: 16
  validate_on_test: false
  path: null
  context: 5
  horizon: 2
  damage: null
model: {type: dive, missingness: hard, dynamic_size: 0, objects: 1, filters: 4, features: 16, units: 16, appearance_size: 4, scale: 1.5, scale_limits: null, reach: 1.0, pixel_deviation: 0.3, hidden_rows: 0, switch_step: 3000, sample: false, primed: true, kl_warmup: 0.0}
train:
  optimizer: {type: adam, beta_1: 0.9, beta_2: 0.999, epsilon: 1e-08, learning_rate: 0.01}
  monitor: {type: mse}
  steps: 10
  batch_size: 8
  augment: null
  from_run: null
  checkpoint_every: 240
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
  - {type: bce_sum}
  - {type: reconstruction, metric: null, first_row: 0}
  - {type: imputation, output: imputed, metric: null, first_row: 0}
  - {type: label_accuracy}
  split: test
  clips: 2
  batch_size: 16
  baselines:
  - {type: constant, value: 0.0}
  convention: default
  samples: 1
  seed: 0
  hindsight: true
