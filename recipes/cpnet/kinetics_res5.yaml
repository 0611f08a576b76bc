# Two CP modules, in res5. Published for one view, as top-1 / top-5: 59.2 / 81.6.
extends: cpnet/kinetics
model: {blocks: [res5_1, res5_2]}
