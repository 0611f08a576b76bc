# Published by OpenSTL: mse_sum 143.3, mae_sum 1442.5, ssim 0.9803, psnr 32.52.
# Its cell differs from this one, so the scores will too.
#   vpk train openstl/human36m/e3d_lstm data.path=path/to/human
extends: openstl/human36m/convlstm
model:
  type: e3d_lstm
  filters: 128
  patch_size: 8
  sampling: {type: scheduled, steps: 50000}
