# No CP module. Published, as top-1 / top-5 for 1 and for 25 × 10 views:
#   frame_stride 12: 56.9 / 79.5 and 61.3 / 83.6      frame_stride 4: 54.1 / 77.4 and 60.8 / 83.3
extends: cpnet/kinetics
model: {blocks: []}
