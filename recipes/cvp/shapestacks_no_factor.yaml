# The baseline No-Factor: one state for the whole frame.
extends: cvp/shapestacks
model: {predictor: no_factor}
