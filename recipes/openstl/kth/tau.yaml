# Published by OpenSTL: mse_sum 45.32, mae_sum 421.7, ssim 0.9086, psnr 27.10.
#   vpk train openstl/kth/tau data.path=path/to/kth
extends: openstl/kth/convlstm
model:
  type: tau
  filters: 64
  translator_filters: 256
  layers: 2
  blocks: 6
  drop_path: [0.01, 0.1]
