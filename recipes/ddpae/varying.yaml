# DDPAE on scenario 3. Published, for reconstruction / prediction:
# BCE 322.23 / 403.48, summed MSE 63.63 / 82.71, PSNR 18.29 / 17.22, SSIM 0.81 / 0.78, NELBO -0.18.
extends: ddpae/vanishing
data:
  scenario: varying
