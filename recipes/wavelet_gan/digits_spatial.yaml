# Spatial wavelets alone.
extends: wavelet_gan/digits
model: {attention: false, temporal_wavelets: false}
