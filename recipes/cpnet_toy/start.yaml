# What `vpk init --model cpnet_toy` starts from. It searches every pixel, so the clips are small.
data: {type: classes, size: [24, 24], context: 4}
model: {type: cpnet_toy, k: 4}
train:
  optimizer:
    type: adam
    learning_rate: {type: linear, peak: 1e-2, decay: 0.3}
