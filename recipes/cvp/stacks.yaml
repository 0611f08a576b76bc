# A small CVP on towers of three blocks that get a hidden push. It needs the extra `stacks`.
#   vpk train cvp/stacks
#   vpk eval runs/cvp-stacks data.blocks=5
data:
  type: falling_stacks
  size: 32
  every: 2
  horizon: 7
model:
  type: cvp
  encoder: small
  half_size: 0.125
  appearance: 8
  filters: [32, 16, 8]
  norm: group
  blocks: 2
  start_still: true
  latent_size: 4
  kl_weight: 0.05
  decoded_steps: 1
train:
  steps: 1500
  batch_size: 16
  optimizer:
    type: adam
    learning_rate: {type: linear, peak: 4e-3}
  checkpoint_every: 500
  validation_clips: 32
eval:
  metrics: [location_error, mse]
  samples: 20
  batch_size: 100
