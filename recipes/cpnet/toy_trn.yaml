# TRN. Published, as training / validation accuracy: 27.1 / 26.9.
extends: cpnet/toy
model: {design: trn}
