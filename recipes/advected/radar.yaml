# Extrapolation along the optical flow with a learned correction. See docs/radar.md.
#   vpk train advected/radar data.path=path/to/radar_events_128.h5
extends: mim/radar
model:
  type: advected
  predictor:
    type: convlstm
    filters: 32
    layers: 1
    kernel_size: 3
    patch_size: 4
    norm: channel
    use_bias: true
    residual: true
  # Plain mse blurs peaks to below the thresholds that forecasters watch.
  loss:
    - {type: weighted_mse, thresholds: [20], weights: [3]}
    - {type: mae, weight: 0.3}
