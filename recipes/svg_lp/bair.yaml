# SVG with a learned prior on BAIR without actions, at the paper's sizes. It needs a GPU.
# Published by Franceschi et al. (2020) for 2 -> 28 frames, best of 100 samples:
# PSNR 18.95, SSIM 0.806, LPIPS 0.061; and FVD 255.
#   vpk train svg_lp/bair data.path=path/to/softmotion30_44k
#   vpk eval runs/svg_lp-bair data.horizon=28 --samples 100
extends: svg_lp/sm_mnist
data:
  type: bair
  actions: false
  context: 2
  horizon: 10
model:
  coder: vgg
  latent_size: 64
