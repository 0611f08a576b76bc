# Published by OpenSTL: mse_sum 22.55, mae_sum 69.97, ssim 0.9498, psnr 23.56.
#   vpk train openstl/moving_mnist/mim data.path=path/to/mnist
extends: mim/moving_mnist
