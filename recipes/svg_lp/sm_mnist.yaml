# SVG with a learned prior on stochastic Moving MNIST, at the paper's sizes. It needs a GPU.
# We have no published figure for it to aim at.
#   vpk train svg_lp/sm_mnist data.path=path/to/mnist
data:
  type: moving_mnist
  digits: mnist
  stochastic: true
  context: 5
  horizon: 10
model:
  type: svg_lp
  coder: dcgan
  latent_size: 10
  kl_weight: 1e-4
train:
  steps: 180000
  batch_size: 100
  optimizer: {type: adam, learning_rate: 2e-3}
  checkpoint_every: 5000
