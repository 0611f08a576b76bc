# CPNet on ResNet-34 for Something-Something v2. It needs a GPU.
#   vpk train cpnet/something_something data.path=path/to/something-something
#   vpk eval runs/something_something data.context=24
# Published by Liu, Lee and Jin (2019), as top-1 / top-5:
#   validation list: 57.65 / 83.95      test list: 57.57 / 84.26
# The rates follow the authors' code. The run's length is ours.
data: {type: something_something, size: [224, 224], context: 12, frame_stride: 2}
model: {type: cpnet, depth: 34}
train:
  steps: 318000  # about 60 passes
  batch_size: 32
  augment: [flip, {type: lighting, contrast: 0.25, brightness: 0.125}]
  optimizer:
    type: sgd
    momentum: 0.9
    weight_decay: 1e-4
    learning_rate: {type: step_decay, peak: 0.01, every: 106000, factor: 0.1, floor: 1e-3}
  checkpoint_every: 2000
  validation_clips: 2000
