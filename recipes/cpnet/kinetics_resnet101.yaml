# The paper's large model, on 32 frames. Published, as top-1 / top-5: 75.3 / 92.4.
# The frame stride is ours. Four passes of 8 clips make an update; with several GPUs, use fewer.
extends: cpnet/kinetics
data: {size: [224, 224], context: 32, frame_stride: 2}
model: {depth: 101, stem_stride: 2, blocks: null}
train: {batch_size: 8, accumulate: 4}
eval: {batch_size: 4}
