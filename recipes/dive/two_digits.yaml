# dive/vanishing, shortened to minutes on a GPU.
#   vpk train dive/two_digits data.path=path/to/mnist
extends: dive/vanishing
model:
  kl_warmup: 0.3
train:
  steps: 20000
  optimizer:
    learning_rate: {type: linear, peak: 2e-3, decay: 0.4}
