# The paper's toy experiment at its size: which way does a fast dot move? It needs no files.
# Published by Liu, Lee and Jin (2019), as training / validation accuracy: 97.9 / 97.4.
# The paper gives no training settings; these are ours.
data:
  type: moving_dot
  side: 32
  context: 4
  train_clips: 1000
  held_out_clips: 200
model:
  type: cpnet_toy
  design: cpnet
train:
  steps: 250  # one pass
  batch_size: 4
  optimizer:
    type: adam
    learning_rate: {type: linear, peak: 2e-2, decay: 0.3}
  checkpoint_every: 250
  validation_clips: null
  keep: last
eval:
  metrics: [top1, cross_entropy]
  batch_size: 4
