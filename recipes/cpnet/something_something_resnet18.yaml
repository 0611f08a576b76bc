# ResNet-18. Published, as top-1 / top-5 on the validation list: 54.08 / 82.10.
# The paper counts five modules. The authors' code has these four.
extends: cpnet/something_something
model: {depth: 18}
