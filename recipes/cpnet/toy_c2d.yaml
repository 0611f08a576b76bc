# Two 2D convolutions and nothing across frames. It is not in the paper's table.
extends: cpnet/toy
model: {design: c2d}
