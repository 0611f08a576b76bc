extends: savp/start
model: {sampling: scheduled, loss: mse}
