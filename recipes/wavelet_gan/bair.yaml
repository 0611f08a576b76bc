# The full-size model on BAIR, without actions, trained 2 -> 10 at 64×64. It needs a GPU.
#   vpk train wavelet_gan/bair data.path=path/to/bair
#   vpk eval runs/bair data.horizon=28
# Published by Jin and Hu (2022): PSNR 21.25, SSIM 0.849, LPIPS × 100 8.11.
# The paper gives no protocol for BAIR. This one is SAVP's, and the run's length is ours.
extends: wavelet_gan/kth
data:
  type: bair
  context: 2
  horizon: 10
  actions: false
train:
  steps: 300000
