# A square leaves in one of four directions. Each sample should show one of them, sharply.
data:
  type: four_ways
model:
  type: svg_lp
  filters: [8, 16, 32]
  features: 32
  latent_size: 2
  units: 64
  layers: 1
  kl_weight: 2e-3
  kl_ramp: [0.1, 0.5]
train:
  steps: 4000
  batch_size: 16
  optimizer:
    type: adam
    learning_rate: {type: linear, peak: 5e-3}
  checkpoint_every: 1000
eval:
  metrics: [mse]
