# A very narrow ResNet-18 with one CP module, on a dot drawn on the spot. It shows that things work.
data: {type: moving_dot, side: 16, context: 2, margin: 2, noise: 0.05, held_out_clips: 16}
model:
  type: cpnet
  filters: 4
  stem_stride: 1
  blocks: [res2_2]
  k: 2
  dropout: 0.1
  pretrained: false
train:
  steps: 1120
  batch_size: 8
  optimizer:
    type: adam
    learning_rate: {type: linear, peak: 1e-2, decay: 0.3}
  checkpoint_every: 560
  monitor: cross_entropy
eval:
  metrics: [top1, cross_entropy]
