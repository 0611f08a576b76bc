# savp/kth with no discriminator: varied but soft.
# Published for 10 -> 20 frames: PSNR 27.77, SSIM 0.852.
extends: savp/kth
model:
  variant: vae
  kl_weight: 1e-5
train:
  batch_size: 32
  optimizer:
    beta_1: 0.9
    learning_rate: {peak: 1e-3}
