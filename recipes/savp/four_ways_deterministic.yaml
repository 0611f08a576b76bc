# With no latent, the least squared error comes from four faint squares.
extends: savp/four_ways_vae
model:
  variant: deterministic
  sampling: {type: inverse_sigmoid, k: 35}
train:
  steps: 300
  checkpoint_every: 100
