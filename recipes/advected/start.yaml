# What `vpk init --model advected` starts from, and docs/comparison.md trains.
extends: convlstm/start
model:
  type: advected
  predictor:
    type: convlstm
    filters: 48
    layers: 2
    kernel_size: 3
    patch_size: 4
    norm: channel
    use_bias: true
    residual: true
  loss: [mse, {type: mae, weight: 0.1}]
