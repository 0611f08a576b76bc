# Published by OpenSTL: mse_sum 0.3358, mae_sum 15.32, ssim 0.9836, psnr 39.45.
# Those are of its legacy cell, and this trains the fixed one (docs/openstl.md).
#   vpk train openstl/taxibj/convlstm data.path=path/to/dataset.npz
extends: openstl/moving_mnist/convlstm
data:
  type: taxibj  # from OpenSTL's dataset.npz. The HDF5 files would be scored in counts of taxis.
model:
  patch_size: 2
train:
  steps: 63900  # 50 epochs of 20,461 clips
  optimizer:
    learning_rate: {type: cosine, peak: 5e-4, warmup: 0.1, floor: 0.002}  # down to 1e-6
  checkpoint_every: 1278
