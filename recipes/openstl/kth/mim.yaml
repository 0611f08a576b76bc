# Published by OpenSTL: mse_sum 40.73, mae_sum 380.8, ssim 0.9025, psnr 27.78.
#   vpk train openstl/kth/mim data.path=path/to/kth
extends: openstl/kth/convlstm
model:
  type: mim
  equations: openstl
  filters: 128
  sampling: {type: scheduled, steps: 50000}
train:
  optimizer:
    learning_rate: {peak: 1e-4}
