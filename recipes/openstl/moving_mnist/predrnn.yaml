# Published by OpenSTL: mse_sum 23.97, mae_sum 72.82, ssim 0.9462, psnr 23.28.
#   vpk train openstl/moving_mnist/predrnn data.path=path/to/mnist
extends: predrnn/moving_mnist
