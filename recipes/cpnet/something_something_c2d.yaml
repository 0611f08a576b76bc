# No CP module. Published, as top-1 / top-5 on the validation list: 39.64 / 69.61.
extends: cpnet/something_something
model: {blocks: []}
