# Four CP modules, whose places are our choice. Published for one view, as top-1 / top-5: 61.0 / 83.1.
extends: cpnet/kinetics
model: {blocks: [res3_1, res3_2, res4_1, res4_2]}
