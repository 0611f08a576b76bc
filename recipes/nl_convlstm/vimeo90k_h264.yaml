# H.264 at QP 37. The paper fine-tunes its HEVC model, so add train.from_run=runs/vimeo90k.
# Published by Xu et al. (2019): gains of 1.43 dB and 0.011 in SSIM.
extends: nl_convlstm/vimeo90k
data: {codec: h264}
train: {steps: 50000}
