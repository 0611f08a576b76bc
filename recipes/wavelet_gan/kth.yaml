# The full-size model on KTH, trained 10 -> 10 at 128×128. It needs a GPU.
#   vpk train wavelet_gan/kth data.path=path/to/kth
#   vpk eval runs/kth data.horizon=20
# Published by Jin and Hu (2022), as PSNR / SSIM / LPIPS × 100:
#   10 -> 20: 30.23 / 0.895 / 11.54      10 -> 40: 27.93 / 0.862 / 14.09
# The paper gives no sizes or schedule. These follow the code of its forerunner, STMF, or are ours.
data:
  type: kth
  size: [128, 128]
  context: 10
  horizon: 10
model:
  type: wavelet_gan
  loss: [mse, gdl]
train:
  steps: 38000  # 200 passes, at 8 a step, over the roughly 1,500 actions of persons 1-16
  batch_size: 8
  augment: [flip]
  optimizer:
    type: adam
    learning_rate: {type: linear, peak: 1e-4, decay: 0.5}
    beta_1: 0.5
  checkpoint_every: 1000
  monitor: psnr
