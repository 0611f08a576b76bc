# Published by OpenSTL: mse_sum 22.06, mae_sum 69.58, ssim 0.9509, psnr 23.65.
# Those are of its legacy cell, and this trains the fixed one (docs/openstl.md).
#   vpk train openstl/moving_mnist/predrnnpp data.path=path/to/mnist
extends: predrnnpp/moving_mnist
