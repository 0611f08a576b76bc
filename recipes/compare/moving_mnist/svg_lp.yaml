extends: svg_lp/start
model: {loss: mse}
