extends: e3d_lstm/start
model: {residual: false, sampling: scheduled, loss: mse}
