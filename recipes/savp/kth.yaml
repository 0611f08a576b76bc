# SAVP on KTH, with the settings of its authors' 2019 code. It needs a GPU.
# Published by Franceschi et al. (2020) for 10 -> 30 frames, best of 100 samples:
# PSNR 26.51, SSIM 0.756, LPIPS 0.112; and FVD 374.
#   vpk train savp/kth data.path=path/to/kth
#   vpk eval runs/savp-kth data.horizon=30 --samples 100
extends: savp/bair
data:
  type: kth
  size: [64, 64]
  context: 10
  horizon: 10
model:
  latent_size: 32
  kl_weight: 0.01
