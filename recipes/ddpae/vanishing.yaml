# DDPAE, with its own paper's settings, on DIVE's scenario 2. It needs a GPU.
# Published by Comas et al. (2020), who do not give its settings, for reconstruction / prediction:
# BCE 266.03 / 409.26, summed MSE 58.37 / 89.57, PSNR 18.64 / 16.94, SSIM 0.87 / 0.77, NELBO -0.17.
#   vpk train ddpae/vanishing data.path=path/to/mnist
extends: dive/vanishing_no_imputation
model:
  type: ddpae
  scale: 2
train:
  steps: 200000
  optimizer:
    learning_rate: {every: 100000, factor: 0.1, floor: 0.1}
