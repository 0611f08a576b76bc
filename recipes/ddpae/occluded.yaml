# DDPAE on scenario 1. Published, for reconstruction / prediction:
# BCE 182.66 / 417.00, summed MSE 39.09 / 67.41, PSNR 17.56 / 15.49, SSIM 0.77 / 0.72, NELBO -0.09.
extends: ddpae/vanishing
data:
  scenario: occluded
eval:
  metrics:
    - {type: prediction, metric: bce_sum, first_row: 32}
    - {type: prediction, first_row: 32}
    - {type: prediction, metric: psnr, first_row: 32}
    - {type: prediction, metric: ssim, first_row: 32}
    - {type: reconstruction, metric: bce_sum, first_row: 32}
    - {type: reconstruction, first_row: 32}
    - {type: reconstruction, metric: psnr, first_row: 32}
    - {type: reconstruction, metric: ssim, first_row: 32}
    - imputation
