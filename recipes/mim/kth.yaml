# OpenSTL's sizes for KTH, 10 -> 20 frames at 128×128. Published by OpenSTL: PSNR 27.78.
# The run's length and batch size are ours. It needs a GPU.
#   vpk train mim/kth data.path=path/to/kth
extends: mim/moving_mnist
data:
  type: kth
  size: [128, 128]
  context: 10
  horizon: 20
train:
  steps: 80000
  batch_size: 8
  optimizer:
    learning_rate: {peak: 1e-4}
  checkpoint_every: 1000
