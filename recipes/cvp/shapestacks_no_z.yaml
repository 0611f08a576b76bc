# The ablation No-Z: the one latent is every step's z.
extends: cvp/shapestacks
model: {latent: no_z}
