extends: predrnn/start
model: {residual: false, sampling: scheduled, loss: mse}
