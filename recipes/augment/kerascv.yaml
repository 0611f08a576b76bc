# convlstm/tiny with KerasCV's augmentations. Needs: pip install 'vp-keras[kerascv]'
extends: convlstm/tiny
train:
  augment:
    - {type: kerascv_flip, axis: both}
    - {type: kerascv_rotation, degrees: 15, fill: empty}
    - {type: kerascv_crop_and_resize, area: 0.8}
