# Published by OpenSTL: mse_sum 0.3194, mae_sum 15.31, ssim 0.9838, psnr 39.51.
#   vpk train openstl/taxibj/predrnn data.path=path/to/dataset.npz
extends: openstl/taxibj/convlstm
model:
  type: predrnn
  filters: 128
  patch_size: 2
  sampling: {type: scheduled, steps: 50000}
train:
  optimizer:
    learning_rate: {peak: 1e-4, floor: 0.01}
