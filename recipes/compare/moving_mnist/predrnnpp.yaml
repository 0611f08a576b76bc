extends: predrnnpp/start
model: {residual: false, sampling: scheduled, loss: mse}
