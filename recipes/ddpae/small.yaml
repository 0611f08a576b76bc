# DDPAE on the clips of dive/small, at its sizes.
extends: dive/small_no_imputation
model:
  type: ddpae
  objects: 1
  features: 64
  units: 32
  appearance_size: 16
  scale: 2
  kl_warmup: 0.7
