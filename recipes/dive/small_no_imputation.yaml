# dive/small with no labels and no imputed states.
extends: dive/small
model:
  missingness: none
eval:
  metrics: [mse_sum, bce_sum, reconstruction, imputation, {type: imputation, output: redrawn}]
