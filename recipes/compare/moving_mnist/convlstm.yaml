extends: convlstm/start
model: {residual: false, sampling: scheduled, loss: mse}
