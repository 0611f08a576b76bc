# Trains in seconds, on towers simulated on the spot (extra `stacks`). It shows that things work.
data:
  type: falling_stacks
  blocks: [2, 3]
  size: 16
  every: 4
  horizon: 2
  train_scenes: 64
  held_out_scenes: 8
model:
  type: cvp
  encoder: small
  half_size: 0.125
  appearance: 4
  filters: [8, 8]
  norm: none
  blocks: 1
  start_still: true
  latent_size: 2
train:
  steps: 160
  batch_size: 4
  optimizer: {type: adam, learning_rate: 1e-2}
  checkpoint_every: 160
eval:
  metrics: [location_error, mse]
