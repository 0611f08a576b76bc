# Scenario 2 with no labels and no imputed states.
extends: dive/vanishing
model:
  missingness: none
eval:
  metrics:
    - bce_sum
    - mse_sum
    - psnr
    - ssim
    - {type: reconstruction, metric: bce_sum}
    - reconstruction
    - {type: reconstruction, metric: psnr}
    - {type: reconstruction, metric: ssim}
    - imputation
    - {type: imputation, output: redrawn}
