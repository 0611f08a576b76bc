# Published by OpenSTL: mse_sum 112.1, mae_sum 1467.1, ssim 0.9829, psnr 33.97.
#   vpk train openstl/human36m/mim data.path=path/to/human
extends: openstl/human36m/convlstm
model:
  type: mim
  equations: openstl
  filters: 128
  sampling: {type: scheduled, steps: 50000}
