# Published by OpenSTL: mse_sum 113.3, mae_sum 1390.7, ssim 0.9839, psnr 34.03.
#   vpk train openstl/human36m/tau data.path=path/to/human
extends: openstl/human36m/simvp
model:
  type: tau
  filters: 64
  translator_filters: 512
  layers: 4
  blocks: 8
  drop_path: [0.01, 0.1]
