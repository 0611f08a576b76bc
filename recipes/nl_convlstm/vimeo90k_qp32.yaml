# Published by Xu et al. (2019), as PSNR / SSIM: 35.95 / 0.965.
extends: nl_convlstm/vimeo90k
data: {qp: 32}
