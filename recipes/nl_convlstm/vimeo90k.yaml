# The full-size model on Vimeo-90K's septuplets at HEVC QP 37, with loop filters off. It needs a GPU.
#   vpk train nl_convlstm/vimeo90k data.path=path/to/vimeo_septuplet
# Published by Xu et al. (2019), as PSNR / SSIM: 33.39 / 0.943. They do not name the channel.
# The batch, the crop and the first rate are theirs. The widths, beta and the schedule are ours.
data:
  type: vimeo90k
  qp: 37
  crop: [80, 80]
  context: 7
model:
  type: nl_convlstm
train:
  steps: 200000
  batch_size: 32
  augment: [flip, turn]
  optimizer:
    type: adam
    learning_rate: {type: cosine, peak: 1e-4, floor: 0.01}
  checkpoint_every: 2000
