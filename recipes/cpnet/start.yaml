# What `vpk init --model cpnet` starts from: a narrow network that trains on a CPU, offline.
# With a GPU, remove `filters` and `pretrained` to start from ImageNet's ResNet-18.
data: {type: classes, size: [64, 64], context: 8}
model:
  type: cpnet
  filters: 16
  stem_stride: 2
  shrink: [1, 1, 1, 1]
  k: 4
  dropout: 0.2
  pretrained: false
train:
  batch_size: 8
  optimizer:
    type: adam
    learning_rate: {type: cosine, peak: 2e-3, warmup: 0.05}
