# Trains in seconds, on digits drawn on the spot. It shows that things work; no more.
data:
  type: missing_digits
  size: [16, 16]
  digit_size: 10
  digits_per_clip: 1
  gap: 1
  speed: 0.1
  context: 5
  horizon: 2
  held_out_clips: 16
model:
  type: dive
  objects: 1
  filters: 4
  features: 16
  units: 16
  appearance_size: 4
  dynamic_size: 0
  scale: 1.5
train:
  steps: 240
  batch_size: 8
  optimizer: {type: adam, learning_rate: 1e-2}
  checkpoint_every: 240
eval:
  metrics: [mse, bce_sum, reconstruction, imputation, label_accuracy]
  baselines: [{type: constant, value: 0}]
