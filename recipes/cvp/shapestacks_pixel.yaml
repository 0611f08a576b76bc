# The ablation that fuses entities and background as colours.
extends: cvp/shapestacks
model: {fusion: pixel}
