# A square leaves in one of four directions. Each sample should show one of them, sharply.
data:
  type: four_ways
model:
  type: svg_lp
  filters: [8, 16, 32]
  features: 32
  latent_size: 4
  units: 64
  kl_weight: 1e-3
train:
  steps: 3000
  batch_size: 16
  optimizer:
    type: adam
    learning_rate: {type: linear, peak: 3e-3}
  checkpoint_every: 3000
