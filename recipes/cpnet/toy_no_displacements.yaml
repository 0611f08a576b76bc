# CPNet, told what its proposals look like but not where they lie. It is not in the paper.
extends: cpnet/toy
model: {displacements: false}
