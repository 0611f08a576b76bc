# Temporal wavelets alone.
extends: wavelet_gan/digits
model: {attention: false, spatial_wavelets: false}
