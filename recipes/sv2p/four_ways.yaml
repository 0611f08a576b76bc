# A square leaves in one of four directions. Each sample should show one of them, sharply.
data:
  type: four_ways
model:
  type: sv2p
  filters: [4, 8, 16]
  kernel_size: 3
  stages: [0, 0.05, 0.3]
  least_log_variance: -1.5  # from -5, the variance would not reach the prior's in so short a run
train:
  steps: 2000
  batch_size: 8
  optimizer:
    type: adam
    learning_rate: {type: linear, peak: 5e-3, decay: 0.6}
  checkpoint_every: 500
eval:
  metrics: [mse]
