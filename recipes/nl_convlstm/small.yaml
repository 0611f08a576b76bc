# A small restorer for your own clean videos, sized for about eight minutes on one CPU core.
#   vpk train nl_convlstm/small data.path=path/to/videos
# benchmarks/nl_convlstm_gain.py trains this and the two small_* ablations.
data:
  type: compressed
  qp: 37
  crop: [32, 32]
  context: 7
model:
  type: nl_convlstm
  filters: 16
  block_size: 4
train:
  steps: 2400
  batch_size: 8
  augment: [flip, turn, reverse]
  optimizer:
    type: adam
    learning_rate: {type: cosine, peak: 4e-3, warmup: 0.05}
    beta_2: 0.99
    epsilon: 1e-10
  checkpoint_every: 600
  validation_clips: 16
