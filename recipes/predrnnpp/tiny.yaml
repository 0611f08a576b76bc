extends: convlstm/tiny
model:
  type: predrnnpp
  filters: 16
  layers: 2
  kernel_size: 3
  patch_size: 4
