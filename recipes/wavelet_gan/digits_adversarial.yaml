# All three modules, and a small discriminator.
extends: wavelet_gan/digits
model: {adversarial_weight: 0.01, discriminator_filters: [8, 16, 32, 64]}
