# Trains in seconds, on clips made on the spot. It shows that things work; no more.
data:
  type: four_ways
  held_out_clips: 32
model:
  type: svg_lp
  filters: [8, 16]
  features: 16
  latent_size: 4
  units: 32
  layers: 1
  kl_ramp: [0.1, 0.5]
train:
  steps: 160
  batch_size: 8
  optimizer: {type: adam, learning_rate: 1e-2}
  checkpoint_every: 160
