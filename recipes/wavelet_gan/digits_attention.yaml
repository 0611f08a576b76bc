# Differential attention alone.
extends: wavelet_gan/digits
model: {spatial_wavelets: false, temporal_wavelets: false}
