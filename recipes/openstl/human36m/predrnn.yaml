# Published by OpenSTL: mse_sum 113.2, mae_sum 1458.3, ssim 0.9831, psnr 33.94.
#   vpk train openstl/human36m/predrnn data.path=path/to/human
extends: openstl/human36m/convlstm
model:
  type: predrnn
  filters: 128
  sampling: {type: scheduled, steps: 50000}
