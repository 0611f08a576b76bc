# Temporal wavelets alone. Published by Jin and Hu (2022), as PSNR / SSIM / LPIPS × 100:
#   10 -> 20: 29.13 / 0.870 / 14.33      10 -> 40: 26.42 / 0.815 / 16.06
extends: wavelet_gan/kth
model: {attention: false, spatial_wavelets: false}
