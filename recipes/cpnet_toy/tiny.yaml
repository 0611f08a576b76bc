# The toy CPNet on two small frames. It learns all four directions in seconds.
data: {type: moving_dot, side: 18, context: 2, held_out_clips: 16}
model: {type: cpnet_toy, k: 4}
train:
  steps: 480
  batch_size: 4
  optimizer:
    type: adam
    learning_rate: {type: linear, peak: 3e-2, decay: 0.3}
  checkpoint_every: 480
  monitor: cross_entropy
eval:
  metrics: [top1, cross_entropy]
