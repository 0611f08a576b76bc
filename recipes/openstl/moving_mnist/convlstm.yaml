# Published by OpenSTL: mse_sum 29.80, mae_sum 90.64, ssim 0.9288, psnr 22.10.
# Those are of its legacy cell, and this trains the fixed one (docs/openstl.md).
#   vpk train openstl/moving_mnist/convlstm data.path=path/to/mnist
extends: convlstm/moving_mnist
