extends: simvp/start
model: {residual: false, loss: mse}
