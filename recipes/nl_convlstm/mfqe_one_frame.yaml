# The encoder and decoder alone.
# Published by Xu et al. (2019) at QP 37, as ΔPSNR / ΔSSIM × 100: 0.395 / 0.684.
extends: nl_convlstm/mfqe
model: {reach: 0}
