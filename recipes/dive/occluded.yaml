# Scenario 1: the top half of every frame is hidden. Published, for reconstruction / prediction:
# BCE 119.25 / 459.10, summed MSE 19.73 / 64.49, PSNR 20.64 / 15.85, SSIM 0.90 / 0.78, NELBO -0.18.
extends: dive/vanishing
data:
  scenario: occluded
model:
  hidden_rows: 32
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
    - label_accuracy
