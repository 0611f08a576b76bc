# The ablation that fuses entities and background at 112×112.
extends: cvp/shapestacks
model: {fusion: mid}
