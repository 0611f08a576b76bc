# With no latent, the least squared error comes from four faint squares.
extends: savp/four_ways_vae
model:
  variant: deterministic
train:
  steps: 300
