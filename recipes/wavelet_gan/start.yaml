# What `vpk init --model wavelet_gan` starts from.
extends: convlstm/start
model:
  type: wavelet_gan
  filters: [8, 16, 16, 16]
  growth: 4
  dense_blocks: 1
  dense_layers: 3
  attention_filters: 4
  memory_filters: 64
  adversarial_weight: 0  # in a short run, a discriminator overwhelms the generator
  loss: [mse, {type: mae, weight: 0.1}]
