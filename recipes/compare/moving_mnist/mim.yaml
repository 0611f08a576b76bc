extends: mim/start
model: {residual: false, sampling: scheduled, loss: mse}
