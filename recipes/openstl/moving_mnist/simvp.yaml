# Published by OpenSTL: mse_sum 26.69, mae_sum 77.19, ssim 0.9402, psnr 22.78.
#   vpk train openstl/moving_mnist/simvp data.path=path/to/mnist
extends: simvp/moving_mnist
