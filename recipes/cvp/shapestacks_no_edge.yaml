# The baseline No-Edge: each entity moves alone.
extends: cvp/shapestacks
model: {predictor: no_edge}
