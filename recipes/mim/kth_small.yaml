# A small MIM on KTH at 64×64, sized for about ten minutes on two CPU cores.
#   vpk train mim/kth_small data.path=path/to/kth
data:
  type: kth
  size: [64, 64]
  context: 10
  horizon: 10
  validation_persons: [15, 16]
model:
  type: mim
  filters: 16
  layers: 2
  kernel_size: 3
  patch_size: 4
  norm: channel
  residual: true
  loss: [mse, {type: mae, weight: 0.1}]  # mae keeps the still background from drifting
train:
  steps: 1600
  batch_size: 4
  augment: [flip, reverse, lighting]
  optimizer:
    type: adam
    learning_rate: {type: one_cycle, peak: 5e-3, warmup: 0.1}
  checkpoint_every: 200
  monitor: psnr
