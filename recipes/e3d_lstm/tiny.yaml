extends: convlstm/tiny
model:
  type: e3d_lstm
  filters: 8
  layers: 2
  kernel_size: 3
  patch_size: 4
