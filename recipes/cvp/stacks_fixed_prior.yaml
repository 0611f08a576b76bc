# The baseline FP: an independent latent for each step.
extends: cvp/stacks
model: {latent: fixed_prior}
