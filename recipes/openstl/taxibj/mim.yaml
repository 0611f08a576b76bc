# Published by OpenSTL: mse_sum 0.3110, mae_sum 14.96, ssim 0.9847, psnr 39.65.
#   vpk train openstl/taxibj/mim data.path=path/to/dataset.npz
extends: openstl/taxibj/convlstm
model:
  type: mim
  equations: openstl
  filters: 128
  patch_size: 2
  sampling: {type: scheduled, steps: 50000}
train:
  optimizer:
    learning_rate: {peak: 1e-2, floor: 1e-4}  # as in OpenSTL's config, and unusually high
