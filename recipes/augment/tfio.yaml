# convlstm/tiny with TensorFlow I/O's filters. Needs: pip install 'vp-keras[tfio]'
# The digits are grey. On RGB data, add tfio_color_jitter.
extends: convlstm/tiny
train:
  augment:
    - {type: tfio_blur, sigma: 0.8}
    - {type: tfio_sharpen, amount: 0.5}
