# SVG with a fixed prior on KTH, at the paper's sizes. It needs a GPU.
# Published for SVG by Franceschi et al. (2020) for 10 -> 30 frames, best of 100 samples:
# PSNR 28.06, SSIM 0.844, LPIPS 0.092; and FVD 377.
#   vpk train svg_lp/kth data.path=path/to/kth
#   vpk eval runs/svg_lp-kth data.horizon=30 --samples 100
extends: svg_lp/sm_mnist
data:
  type: kth
  size: [64, 64]
  context: 10
  horizon: 10
model:
  prior: fixed
  coder: vgg
  latent_size: 24
  kl_weight: 1e-6
train:
  optimizer: {learning_rate: 8e-4}
