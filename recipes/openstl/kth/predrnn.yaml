# Published by OpenSTL: mse_sum 41.07, mae_sum 380.6, ssim 0.9097, psnr 27.95.
#   vpk train openstl/kth/predrnn data.path=path/to/kth
extends: openstl/kth/convlstm
model:
  type: predrnn
  filters: 128
  patch_size: 2
  sampling: {type: scheduled, steps: 50000}
