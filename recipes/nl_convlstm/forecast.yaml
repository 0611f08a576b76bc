# Two non-local cells as a forecaster, on digits drawn on the spot.
extends: convlstm/tiny
model:
  type: recurrent
  cell: {type: nl_convlstm, filters: 16, block_size: 4, blocks: 2}
  layers: 2
  patch_size: 4
