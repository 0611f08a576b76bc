# Published by OpenSTL: mse_sum 125.5, mae_sum 1566.7, ssim 0.9813, psnr 33.40.
# Those are of its legacy cell, and this trains the fixed one (docs/openstl.md).
#   vpk train openstl/human36m/convlstm data.path=path/to/human
extends: openstl/moving_mnist/convlstm
data:
  type: human36m
  protocol: openstl  # Its lists share frames between training and test, so scores flatter.
train:
  steps: 229350  # 50 epochs of 73,404 clips
  optimizer:
    learning_rate: {type: cosine, peak: 1e-4, floor: 0.01}  # down to 1e-6
  checkpoint_every: 4587
