# Both wavelet modules, without attention.
extends: wavelet_gan/digits
model: {attention: false}
