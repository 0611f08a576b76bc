# Published by OpenSTL: mse_sum 0.3427, mae_sum 14.98, ssim 0.9842, psnr 39.64.
# Its cell differs from this one, so the scores will too.
#   vpk train openstl/taxibj/e3d_lstm data.path=path/to/dataset.npz
extends: openstl/taxibj/convlstm
model:
  type: e3d_lstm
  filters: 128
  patch_size: 2
  sampling: {type: scheduled, steps: 50000}
train:
  optimizer:
    learning_rate: {peak: 5e-3, floor: 2e-4}
