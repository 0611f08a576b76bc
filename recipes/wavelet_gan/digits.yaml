# A small model on a slow and a fast digit, which need no files.
# benchmarks/wavelet_ablation.py trains this and the digits_* recipes that leave modules out.
data:
  type: two_speed_digits
  context: 8
  horizon: 4
  held_out_clips: 128
model:
  type: wavelet_gan
  filters: [8, 16, 16, 16]
  growth: 4
  dense_blocks: 1
  dense_layers: 3
  attention_filters: 4
  memory_filters: 32
  output_bias: -1
  loss: mse  # gdl holds these sparse frames at flat grey for the first hundreds of steps
  adversarial_weight: 0
train:
  steps: 800
  batch_size: 8
  optimizer:
    type: adam
    learning_rate: {type: linear, peak: 2e-3, decay: 0.3}
  checkpoint_every: 400
  validation_clips: 32
eval:
  baselines: [{type: constant, value: 0}, constant]  # black, and the mean grey
