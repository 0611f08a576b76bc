# Published by OpenSTL: mse_sum 136.40, mae_sum 892.7, ssim 0.8153, psnr 21.78.
# Its cell differs from this one, so the scores will too.
#   vpk train openstl/kth/e3d_lstm data.path=path/to/kth
extends: openstl/kth/convlstm
model:
  type: e3d_lstm
  filters: 128
  patch_size: 8  # OpenSTL also sets stride = 2, which has no counterpart here
  sampling: {type: scheduled, steps: 50000}
train:
  optimizer:
    learning_rate: {peak: 5e-4}
