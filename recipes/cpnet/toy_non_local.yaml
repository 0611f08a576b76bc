# A non-local block. Published, as training / validation accuracy: 27.8 / 26.4.
extends: cpnet/toy
model: {design: non_local}
