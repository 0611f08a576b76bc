# Both wavelet modules, without attention, as in STMF (Jin et al., 2020).
# Published for STMF, as PSNR / SSIM / LPIPS × 100:
#   10 -> 20: 29.85 / 0.893 / 11.81      10 -> 40: 27.56 / 0.851 / 14.13
extends: wavelet_gan/kth
model: {attention: false}
