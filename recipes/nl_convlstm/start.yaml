# What `vpk init --model nl_convlstm` starts from: the model of nl_convlstm/small, for a CPU.
# With a GPU, remove `filters` and `block_size`, and crop to 80×80, for the paper's size.
data: {type: compressed, crop: [32, 32], context: 7}
model:
  type: nl_convlstm
  filters: 16
  block_size: 4
train:
  batch_size: 8
  augment: [flip, turn]
  optimizer:
    type: adam
    learning_rate: {type: cosine, peak: 4e-3, warmup: 0.05}
    beta_2: 0.99
