# A plain ConvLSTM. Published by Xu et al. (2019) at QP 37, as ΔPSNR / ΔSSIM × 100: 0.456 / 0.723.
extends: nl_convlstm/mfqe
model: {warp: none}
