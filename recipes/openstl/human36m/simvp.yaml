# Published by OpenSTL: mse_sum 108.4, mae_sum 1441.0, ssim 0.9834, psnr 34.08.
#   vpk train openstl/human36m/simvp data.path=path/to/human
extends: openstl/human36m/convlstm
model:
  type: simvp
  filters: 64
  translator_filters: 256
  layers: 4
  blocks: 8
  drop_path: [0.01, 0.1]
train:
  optimizer:
    learning_rate: {peak: 1e-3, floor: 0.001}
