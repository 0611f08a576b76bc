# Two 3D convolutions. It is not in the paper's table.
extends: cpnet/toy
model: {design: c3d}
