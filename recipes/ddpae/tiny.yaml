# Trains in seconds, on digits drawn on the spot. It shows that things work; no more.
extends: dive/tiny
model:
  type: ddpae
  objects: 1
  filters: 4
  features: 16
  units: 16
  appearance_size: 4
  scale: 1.5
eval:
  metrics: [mse, bce_sum, reconstruction, imputation]
