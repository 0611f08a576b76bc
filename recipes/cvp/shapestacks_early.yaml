# The ablation that fuses entities and background at 56×56.
extends: cvp/shapestacks
model: {fusion: early}
