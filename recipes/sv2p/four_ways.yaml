# A square leaves in one of four directions. Each sample should show one of them, sharply.
data:
  type: four_ways
model:
  type: sv2p
  filters: [8, 16, 32]
  kernel_size: 3
  warps: 4
  stages: [0, 0.2, 0.4]
  least_log_variance: -2
  kl_weight: 3e-3
  sampling: {type: inverse_sigmoid, k: 50}
train:
  steps: 2000
  batch_size: 16
  optimizer:
    type: adam
    learning_rate: {type: linear, peak: 3e-3, decay: 0.3}
  checkpoint_every: 500
eval:
  metrics: [mse]
