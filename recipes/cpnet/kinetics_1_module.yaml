# One CP module, whose place is our choice. Published for one view, as top-1 / top-5: 60.3 / 82.4.
extends: cpnet/kinetics
model: {blocks: [res3_2]}
