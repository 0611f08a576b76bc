# The data, validation and scores that every model shares in docs/comparison.md, on KTH.
# benchmarks/compare.py gives it each model in turn, with its own batch, optimiser and steps.
data:
  type: kth
  size: [64, 64]
  context: 10
  horizon: 10
  validation_persons: [15, 16]
model: convlstm
train:
  validate_first: true
  validation_clips: null
  keep: best
eval:
  baselines: [flow, constant]
