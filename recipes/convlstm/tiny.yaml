# Trains in under a minute, on digits drawn on the spot. It shows that things work; no more.
data:
  type: moving_mnist
  size: [32, 32]
  digits_per_clip: 1
  context: 4
  horizon: 4
  held_out_clips: 32
model:
  type: convlstm
  filters: 16
  layers: 2
  kernel_size: 3
  patch_size: 4
train:
  steps: 300
  batch_size: 8
  optimizer: {type: adam, learning_rate: 5e-3}
  checkpoint_every: 100
