# What `vpk init --model cvp` starts from: a small CVP for videos or folders with CSVs of centres.
data:
  type: tracked
  size: [64, 64]
  context: 1
  horizon: 7
model:
  type: cvp
  encoder: small
  half_size: 0.125
  appearance: 8
  filters: [32, 16, 8, 8]
  norm: group
  blocks: 2
  start_still: true
  latent_size: 4
  kl_weight: 0.05
  decoded_steps: 1
eval:
  metrics: [location_error, mse]
  samples: 5
