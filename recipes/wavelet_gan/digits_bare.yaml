# None of the three modules.
extends: wavelet_gan/digits
model: {attention: false, spatial_wavelets: false, temporal_wavelets: false}
