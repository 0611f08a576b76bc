# Published by OpenSTL: mse_sum 45.02, mae_sum 417.8, ssim 0.9049, psnr 27.04.
#   vpk train openstl/kth/simvp data.path=path/to/kth
extends: openstl/kth/convlstm
model:
  type: simvp
  filters: 64
  translator_filters: 256
  layers: 2
  blocks: 6
  drop_path: [0.01, 0.2]
