# The baseline No-Edge: each entity moves alone.
extends: cvp/stacks
model: {predictor: no_edge}
