# Scenario 3: digits change shape, and vanish for a frame. Published, for reconstruction / prediction:
# BCE 272.74 / 374.59, summed MSE 42.81 / 74.87, PSNR 20.08 / 17.61, SSIM 0.87 / 0.78, NELBO -0.19.
extends: dive/vanishing
data:
  scenario: varying
model:
  missingness: soft
  dynamic_size: 48
