# SAVP on BAIR without actions, with the settings of its authors' 2019 code. It needs a GPU.
# Published by Franceschi et al. (2020) for 2 -> 28 frames, best of 100 samples:
# PSNR 18.44, SSIM 0.789, LPIPS 0.063; and FVD 152.
#   vpk train savp/bair data.path=path/to/softmotion30_44k
#   vpk eval runs/savp-bair data.horizon=28 --samples 100
data:
  type: bair
  actions: false
  context: 2
  horizon: 10
model:
  type: savp
  variant: vae_gan
  latent_size: 8
  sampling: inverse_sigmoid
train:
  steps: 300000
  batch_size: 16
  optimizer:
    type: adam
    beta_1: 0.5
    learning_rate: {type: linear, peak: 2e-4, decay: 0.3333333}
  checkpoint_every: 5000
