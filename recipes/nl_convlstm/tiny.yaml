# Trains in seconds, on digits drawn and compressed on the spot. It shows that things work; no more.
data:
  type: compressed
  crop: [16, 16]
  context: 3
model:
  type: nl_convlstm
  filters: 8
  reach: 1
  block_size: 4
  encoder_layers: 1
  decoder_layers: 2
train:
  steps: 240
  batch_size: 8
  optimizer: {type: adam, learning_rate: 1e-2}
  checkpoint_every: 120
