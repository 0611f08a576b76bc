# savp/kth with no encoder, as in the 2018 paper: sharp but hardly varied.
# Published only as curves (Lee et al., 2018), so it has no figure to aim at.
extends: savp/kth
model:
  variant: gan
