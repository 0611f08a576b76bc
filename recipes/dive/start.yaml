# What `vpk init --model dive` starts from. The clips should show a few objects on black.
data:
  type: videos
  size: [64, 64]
model:
  type: dive
  kl_warmup: 0.5
train:
  batch_size: 32
  optimizer: {type: adam, learning_rate: {type: linear, peak: 3e-3, decay: 0.4}, beta_1: 0.5}
eval:
  metrics: [mse, psnr, ssim, reconstruction]
  baselines: [constant]
