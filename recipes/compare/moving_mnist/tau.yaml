extends: tau/start
model: {residual: false, loss: mse}
