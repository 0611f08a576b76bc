# Published by OpenSTL: mse_sum 0.3108, mae_sum 14.93, ssim 0.9848, psnr 39.74.
#   vpk train openstl/taxibj/tau data.path=path/to/dataset.npz
extends: openstl/taxibj/convlstm
model:
  type: tau
  filters: 32
  translator_filters: 256
  layers: 2
  blocks: 8
  drop_path: [0.01, 0.1]
