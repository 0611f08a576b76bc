# All three modules, and a small discriminator. At the usual weight of 0.01 it overwhelms the generator.
extends: wavelet_gan/digits
model: {adversarial_weight: 0.001, discriminator_filters: [8, 16, 32, 64]}
