# The full-size model on Cityscapes, trained 10 -> 10. It needs a GPU.
#   vpk train wavelet_gan/cityscapes data.path=path/to/cityscapes
# Published by Jin and Hu (2022), as SSIM / LPIPS × 100:
#   1 frame: 0.893 / 8.5      5 frames: 0.760 / 16.1      10 frames: 0.681 / 21.9
# The paper gives no frame size, context or schedule; these follow wavelet_gan/kitti.
extends: wavelet_gan/kth
data:
  type: cityscapes
  size: [128, 160]
  context: 10
  horizon: 10
train:
  steps: 74000  # 200 passes, at 8 a step, over 2,975 snippets
