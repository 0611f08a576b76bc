# The full-size model on KITTI, trained 10 -> 10 and scored on Caltech Pedestrian. It needs a GPU.
#   vpk train wavelet_gan/kitti data.path=path/to/kitti data.caltech=path/to/caltech
#   vpk eval runs/kitti data.horizon=1
# Without Caltech, KITTI's own test drives are scored.
# Published by Jin and Hu (2022), as PSNR / SSIM / LPIPS × 100:
#   Caltech, 10 -> 1: 29.2 / 0.931 / 5.92
#   KITTI, 10 -> 1: 22.3 / 0.795 / 21.2    -> 5: 17.4 / 0.622 / 30.2    -> 10: 15.6 / 0.541 / 54.3
# The paper gives no frame size, training horizon or schedule; these are ours.
extends: wavelet_gan/kth
data:
  type: kitti
  size: [128, 160]
  context: 10
  horizon: 10
