# One digit at half size that vanishes for two frames. Trains in about two minutes on a CPU.
#   vpk train dive/small data.path=path/to/mnist     (without the path, the digits are drawn)
data:
  type: missing_digits
  size: [32, 32]
  digits_per_clip: 1
  context: 8
  horizon: 4
model:
  type: dive
  objects: 1
  features: 64
  units: 32
  appearance_size: 16
  dynamic_size: 0
  scale: 2
  kl_warmup: 0.7
train:
  steps: 1800
  batch_size: 16
  optimizer:
    type: adam
    learning_rate: {type: linear, peak: 4e-3, decay: 0.4}
    beta_1: 0.5
    epsilon: 1e-12
  checkpoint_every: 600
eval:
  metrics: [mse_sum, bce_sum, reconstruction, imputation, {type: imputation, output: redrawn}, label_accuracy]
  baselines: [{type: constant, value: 0}]
