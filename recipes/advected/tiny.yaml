extends: convlstm/tiny
model:
  type: advected
  predictor: {type: convlstm, filters: 16, layers: 1, kernel_size: 3, patch_size: 4, residual: true}
