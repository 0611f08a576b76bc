# svg_lp/four_ways with a fixed prior (SVG-FP).
extends: svg_lp/four_ways
model:
  prior: fixed
