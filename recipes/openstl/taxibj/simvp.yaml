# Published by OpenSTL: mse_sum 0.3246, mae_sum 15.03, ssim 0.9844, psnr 39.71.
#   vpk train openstl/taxibj/simvp data.path=path/to/dataset.npz
extends: openstl/taxibj/convlstm
model:
  type: simvp
  filters: 32
  translator_filters: 256
  layers: 2
  blocks: 8
  drop_path: [0.01, 0.1]
