# Differential attention alone. Published by Jin and Hu (2022), as PSNR / SSIM / LPIPS × 100:
#   10 -> 20: 29.41 / 0.872 / 13.09      10 -> 40: 26.77 / 0.833 / 16.40
extends: wavelet_gan/kth
model: {spatial_wavelets: false, temporal_wavelets: false}
