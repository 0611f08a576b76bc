# Published by OpenSTL: mse_sum 110.0, mae_sum 1452.2, ssim 0.9832, psnr 34.02.
# Those are of its legacy cell, and this trains the fixed one (docs/openstl.md).
#   vpk train openstl/human36m/predrnnpp data.path=path/to/human
extends: openstl/human36m/convlstm
model:
  type: predrnnpp
  filters: 128
  sampling: {type: scheduled, steps: 50000}
