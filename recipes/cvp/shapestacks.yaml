# CVP on ShapeStacks' towers of three blocks, with the settings of the authors' code. It needs a GPU
# and the extra `pretrained`.
# It aims at the ShapeStacks curves of Ye et al. (2019): location error and LPIPS (AlexNet) over 15
# frames, best of 100 samples. The paper plots them and gives no table. Its claims: CVP is below
# No-Edge, No-Factor and both per-step priors, and carries over to towers of 4 to 6 blocks.
#   vpk train cvp/shapestacks data.path=path/to/shapestacks
#   vpk eval runs/cvp-shapestacks data.test_blocks=6
data:
  type: shapestacks
model:
  type: cvp
  mask_power: 10
train:
  steps: 50000
  batch_size: 2
  optimizer: {type: adam, learning_rate: 1e-4}
  checkpoint_every: 2000
  validation_clips: 32
eval:
  # Add {type: lpips_alex, weights: FOLDER} for the paper's frame error.
  metrics: [location_error, mse]
  samples: 100
