# The full-size model on the 70 sequences of Yang et al., after HM 16.0 in low-delay P. It needs a GPU.
#   vpk train nl_convlstm/mfqe data.path=path/to/originals data.degraded=path/to/decoded_qp37
# Published by Xu et al. (2019), as ΔPSNR / ΔSSIM × 100:
#   QP 37: 0.601 / 0.90      QP 42: 0.614 / 1.47
# The batch, the crop and the first rate are theirs. The widths, beta and the schedule are ours.
extends: nl_convlstm/vimeo90k
data:
  type: yuv_pairs
  crop: [80, 80]
  context: 7
  validation: 0.05
  # The paper's ten. Change the patterns if your files are named otherwise.
  test:
    - PeopleOnStreet*
    - TunnelFlag*
    - Kimono*
    - BarScene*
    - "[Vv]idyo1*"
    - "[Vv]idyo3*"
    - "[Vv]idyo4*"
    - BasketballPass*
    - RaceHorses*
    - MaD*
train:
  validation_clips: 32
