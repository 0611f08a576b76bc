# ARTNet. Published, as training / validation accuracy: 26.8 / 25.9.
extends: cpnet/toy
model: {design: artnet}
