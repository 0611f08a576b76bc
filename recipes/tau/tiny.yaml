extends: convlstm/tiny
model:
  type: tau
  filters: 8
  translator_filters: 32
  layers: 2
  blocks: 2
  mlp_ratio: 2
