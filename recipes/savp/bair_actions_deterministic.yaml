# The generator of savp/bair_actions with no latent and no discriminator.
# Published only as curves (Lee et al., 2018), so it has no figure to aim at.
extends: savp/bair_actions
model:
  variant: deterministic
train:
  batch_size: 32
  optimizer:
    beta_1: 0.9
    learning_rate: {peak: 1e-3}
