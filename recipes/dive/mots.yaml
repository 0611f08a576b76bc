# DIVE at the paper's sizes on pedestrians, with one frame lost. It needs a GPU.
# Published, on the authors' own clips: BCE 1355.89, summed MSE 328.96, PSNR 24.82, SSIM 0.96,
# NELBO -0.26.
#   vpk train dive/mots data.path=path/to/MOTSChallenge
extends: dive/vanishing
data:
  type: mots
  damage: [drop_frames]
model:
  objects: 3
  units: 96
  dynamic_size: 48
  scale: 3.5
  scale_limits: [2.5, 6]
  reach: 0.875
  switch_step: 5000
train:
  batch_size: 32
