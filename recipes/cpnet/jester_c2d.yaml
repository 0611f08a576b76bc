# No CP module. Published, as top-1 on the validation list: 84.73.
extends: cpnet/jester
model: {blocks: []}
