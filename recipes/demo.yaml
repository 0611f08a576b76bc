# MIM learns to continue a bouncing digit, in about four minutes on two CPU cores.
data:
  type: moving_mnist
  size: [32, 32]
  digit_size: 16
  digits_per_clip: 1
  context: 4
  horizon: 6
  held_out_clips: 128
model:
  type: mim
  filters: 32
  layers: 2
  kernel_size: 3
  patch_size: 4
  norm: channel
  sampling: scheduled
train:
  steps: 1200
  batch_size: 8
  optimizer:
    type: adam
    learning_rate: {type: one_cycle, peak: 6e-3, warmup: 0.1}
  checkpoint_every: 300
