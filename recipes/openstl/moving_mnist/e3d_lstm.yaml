# Published by OpenSTL: mse_sum 35.97, mae_sum 78.28, ssim 0.9320, psnr 21.11.
# Its cell differs from this one, so the scores will too.
#   vpk train openstl/moving_mnist/e3d_lstm data.path=path/to/mnist
extends: e3d_lstm/moving_mnist
