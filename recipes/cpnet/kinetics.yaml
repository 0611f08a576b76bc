# The network of the paper's Kinetics ablations: ResNet-18 with six CP modules. It needs a GPU.
#   vpk train cpnet/kinetics data.path=path/to/kinetics
#   vpk eval runs/kinetics data.views=[1,1]
# Published by Liu, Lee and Jin (2019), as top-1 / top-5 for 1 and for 25 × 10 views:
#   frame_stride 12: 61.1 / 83.1 and 66.3 / 87.1      frame_stride 4: 57.2 / 80.8 and 64.9 / 86.5
# The authors' code has no Kinetics settings. The crop and the schedule are ours.
data: {type: kinetics, size: [112, 112], context: 8, frame_stride: 12, views: [25, 10]}
model:
  type: cpnet
  depth: 18
  stem_stride: 1
  blocks: [res3_1, res3_2, res4_1, res4_2, res5_1, res5_2]
train:
  steps: 450000  # about 60 passes
  batch_size: 32
  augment: [flip, {type: lighting, contrast: 0.25, brightness: 0.125}]
  optimizer:
    type: sgd
    momentum: 0.9
    weight_decay: 1e-4
    learning_rate: {type: step_decay, peak: 0.01, every: 150000, factor: 0.1, floor: 1e-3}
  checkpoint_every: 2000
  validation_clips: 2000
