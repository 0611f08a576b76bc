# What `vpk init --model sv2p` starts from, and docs/comparison.md trains.
extends: convlstm/start
model:
  type: sv2p
  filters: [8, 16, 32]
  kernel_size: 3
  warps: 4
  least_log_variance: -1.5  # from -5, the variance would not reach the prior's in so short a run
  loss: [mse, {type: mae, weight: 0.1}]
