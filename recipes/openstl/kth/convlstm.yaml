# Published by OpenSTL: mse_sum 47.65, mae_sum 445.5, ssim 0.8977, psnr 26.99.
# Those are of its legacy cell, and this trains the fixed one (docs/openstl.md).
#   vpk train openstl/kth/convlstm data.path=path/to/kth
extends: openstl/moving_mnist/convlstm
data:
  type: kth
  context: 10
  horizon: 20
model:
  patch_size: 2
train:
  # 100 epochs of 8,518 clips, which OpenSTL's windows make of the actions in 00sequences.txt.
  # Its own extracted frames may give another count.
  steps: 53200
  optimizer:
    learning_rate: {peak: 1e-3}
  checkpoint_every: 532
