data:
  type: compressed
  skip_unreadable: false
  codec: hevc
  qp: 37
  loop_filters: false
  b_frames: 0
  shrink: 1
  validation: 0.1
  test: 0.1
  pattern: null
  raw_size: null
  raw_bits: 8
  channels: 1
  crop: [16, 16]
  context: 3
  horizon: 0
  path: null
  damage: null
model: {type: nl_convlstm, filters: 8, reach: 1, warp: two_stage, block_size: 4, blocks: 4, beta: 1.0, encoder_layers: 1, decoder_layers: 2, loss: null}
train:
  optimizer: {type: adam, beta_1: 0.9, beta_2: 0.999, epsilon: 1e-08, learning_rate: 0.01}
  monitor: {type: delta_psnr}
  steps: 10
  batch_size: 8
  augment: null
  from_run: null
  checkpoint_every: 120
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
  - {type: delta_psnr}
  - {type: delta_ssim}
  split: test
  clips: 2
  batch_size: 16
  baselines: null
  convention: default
  samples: 1
  seed: 0
  hindsight: true
