# Time-variant SV2P on BAIR without actions. It needs a GPU.
# Published by Franceschi et al. (2020) for 2 -> 28 frames, best of 100 samples:
# PSNR 20.39, SSIM 0.817, LPIPS 0.091; and FVD 965.
#   vpk train sv2p/bair data.path=path/to/softmotion30_44k
#   vpk eval runs/sv2p-bair data.horizon=28 --samples 100
data:
  type: bair
  actions: false
  context: 2
  horizon: 10
model:
  type: sv2p
  sampling: inverse_sigmoid
train:
  steps: 200000  # so the stages end at 50,000, 100,000 and 120,000
  batch_size: 32
  optimizer: {type: adam, learning_rate: 1e-3}
  checkpoint_every: 5000
