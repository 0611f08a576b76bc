# Trains in seconds, on clips made on the spot. It shows that things work; no more.
data:
  type: four_ways
  held_out_clips: 32
model:
  type: sv2p
  filters: [4, 4, 8]
  kernel_size: 3
  warps: 4
train:
  steps: 160
  batch_size: 4
  optimizer: {type: adam, learning_rate: 1e-2}
  checkpoint_every: 160
