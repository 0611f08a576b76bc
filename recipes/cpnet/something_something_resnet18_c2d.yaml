# No CP module. Published, as top-1 / top-5 on the validation list: 35.24 / 64.49.
extends: cpnet/something_something_resnet18
model: {blocks: []}
