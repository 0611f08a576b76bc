# Published by OpenSTL: mse_sum 0.3348, mae_sum 15.37, ssim 0.9834, psnr 39.47.
# Those are of its legacy cell, and this trains the fixed one (docs/openstl.md).
#   vpk train openstl/taxibj/predrnnpp data.path=path/to/dataset.npz
extends: openstl/taxibj/convlstm
model:
  type: predrnnpp
  filters: 128
  patch_size: 2
  sampling: {type: scheduled, steps: 50000}
train:
  optimizer:
    learning_rate: {peak: 1e-4, floor: 0.01}
