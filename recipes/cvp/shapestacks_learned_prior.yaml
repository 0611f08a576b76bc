# The baseline LP: each step's latent has a learned prior, as in SVG.
extends: cvp/shapestacks
model: {latent: learned_prior}
