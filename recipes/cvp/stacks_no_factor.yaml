# The baseline No-Factor: one state for the whole frame.
extends: cvp/stacks
model: {predictor: no_factor}
# It reads the centres by their place in the list, so the top block always comes first.
data: {shuffle: false}
