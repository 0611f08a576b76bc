# Published by OpenSTL: mse_sum 24.60, mae_sum 71.93, ssim 0.9454, psnr 23.19.
#   vpk train openstl/moving_mnist/tau data.path=path/to/mnist
extends: tau/moving_mnist
