# A small MIM on radar reflectivity: 20 minutes in, 30 minutes out. See docs/radar.md.
#   vpk train mim/radar data.path=path/to/radar_events_128.h5
data:
  type: arrays
  key: "*/dbz"
  axes: THW
  time_key: time
  gain: 0.5
  offset: -32
  no_data: 255
  floor: 0
  units: dBZ
  range: [0, 60]
  context: 4
  horizon: 6
  test: [fmi_20160928]  # a whole event, so the score is for weather the model has not seen
  split: time           # the end of each other event validates
  held_out_stride: 1
model:
  type: mim
  filters: 16
  layers: 2
  kernel_size: 3
  patch_size: 4
  norm: channel
  residual: true
  loss:
    - {type: weighted_mse, thresholds: [20], weights: [3]}
    - {type: mae, weight: 0.3}
train:
  steps: 1000
  batch_size: 2
  augment: [flip, turn, reverse]
  optimizer:
    type: adam
    learning_rate: {type: one_cycle, peak: 1e-2, warmup: 0.1}
  checkpoint_every: 250
  validate_first: true
eval:
  metrics: [mse, mae, {type: csi, thresholds: [20, 30]}]
  baselines: [flow]
