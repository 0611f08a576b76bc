# Published by OpenSTL: mse_sum 39.84, mae_sum 370.4, ssim 0.9124, psnr 28.13.
# Those are of its legacy cell, and this trains the fixed one (docs/openstl.md).
#   vpk train openstl/kth/predrnnpp data.path=path/to/kth
extends: openstl/kth/convlstm
model:
  type: predrnnpp
  filters: 128
  patch_size: 2
  sampling: {type: scheduled, steps: 50000}
