# Time-variant SV2P on KTH. It needs a GPU.
# Published by Franceschi et al. (2020) for 10 -> 30 frames, best of 100 samples:
# PSNR 28.19, SSIM 0.838, LPIPS 0.205; and FVD 636.
#   vpk train sv2p/kth data.path=path/to/kth
#   vpk eval runs/sv2p-kth data.horizon=30 --samples 100
extends: sv2p/bair
data:
  type: kth
  size: [64, 64]
  context: 10
  horizon: 10
train:
  batch_size: 16
