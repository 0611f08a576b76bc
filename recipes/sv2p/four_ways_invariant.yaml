# sv2p/four_ways with one latent for the whole clip.
extends: sv2p/four_ways
model:
  time_variant: false
