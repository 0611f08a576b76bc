# Spatial wavelets alone. Published by Jin and Hu (2022), as PSNR / SSIM / LPIPS × 100:
#   10 -> 20: 28.37 / 0.839 / 16.16      10 -> 40: 25.98 / 0.762 / 19.45
extends: wavelet_gan/kth
model: {attention: false, temporal_wavelets: false}
