# DIVE at the paper's sizes on its scenario 2: each digit vanishes for two frames. It needs a GPU.
# Published by Comas et al. (2020), for reconstruction / prediction:
# BCE 165.42 / 321.29, summed MSE 27.03 / 64.17, PSNR 22.15 / 18.56, SSIM 0.93 / 0.83, NELBO -0.21.
#   vpk train dive/vanishing data.path=path/to/mnist
data:
  type: missing_digits
  digits: mnist
  scenario: vanishing
  held_out_clips: 1024
model:
  type: dive
  dynamic_size: 0
train:
  steps: 100000
  batch_size: 64
  optimizer:
    type: adam
    learning_rate: {type: step_decay, peak: 1e-3, every: 33333, factor: 0.4, floor: 0.4}
    beta_1: 0.5
    epsilon: 1e-12  # The loss is a mean over pixels, so the first gradients are very small.
  checkpoint_every: 2000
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
    - label_accuracy
  baselines: [{type: constant, value: 0}]
