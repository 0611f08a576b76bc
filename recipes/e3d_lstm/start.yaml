# What `vpk init --model e3d_lstm` starts from. Without `window`, attention over all earlier
# memories would take most of the time on a CPU.
data: {type: videos}
model:
  type: e3d_lstm
  filters: 8
  layers: 2
  kernel_size: 3
  patch_size: 4
  window: 2
  residual: true
  loss: mse  # with `mae`, a residual model can stay at persistence
