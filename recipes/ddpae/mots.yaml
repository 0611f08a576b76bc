# DDPAE on pedestrians, at the sizes of dive/mots. Published, on the DIVE authors' own clips:
# BCE 2495.08, summed MSE 560.37, PSNR 22.22, SSIM 0.90, NELBO -0.24.
extends: ddpae/vanishing
data:
  type: mots
  damage: [drop_frames]
model:
  objects: 3
  units: 96
  scale: 3.5
  scale_limits: [2.5, 6]
  reach: 0.875
train:
  batch_size: 32
