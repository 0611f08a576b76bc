extends: advected/start
model: {loss: mse}
