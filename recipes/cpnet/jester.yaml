# CPNet on ResNet-34 for Jester v1. It needs a GPU.
#   vpk train cpnet/jester data.path=path/to/jester
#   vpk eval runs/jester data.context=24 data.frame_stride=1
# Published by Liu, Lee and Jin (2019), as top-1 on the validation / test lists: 96.70 / 96.56.
# The rates follow the authors' code. The run's length is ours.
data: {type: jester, size: [112, 112], context: 12, frame_stride: 2}
model: {type: cpnet, depth: 34, stem_stride: 1}
train:
  steps: 444000  # about 120 passes
  batch_size: 32
  augment: [flip, {type: lighting, contrast: 0.25, brightness: 0.125}]
  optimizer:
    type: sgd
    momentum: 0.9
    weight_decay: 1e-4
    learning_rate: {type: step_decay, peak: 0.01, every: 148000, factor: 0.1, floor: 1e-3}
  checkpoint_every: 2000
  validation_clips: 2000
