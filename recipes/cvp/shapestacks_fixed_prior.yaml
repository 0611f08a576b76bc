# The baseline FP: an independent latent for each step.
extends: cvp/shapestacks
model: {latent: fixed_prior}
