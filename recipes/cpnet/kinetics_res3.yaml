# Two CP modules, in res3. Published for one view, as top-1 / top-5: 60.4 / 82.4.
extends: cpnet/kinetics
model: {blocks: [res3_1, res3_2]}
