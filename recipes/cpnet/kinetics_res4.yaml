# Two CP modules, in res4. Published for one view, as top-1 / top-5: 60.8 / 82.8.
extends: cpnet/kinetics
model: {blocks: [res4_1, res4_2]}
