extends: sv2p/start
model: {sampling: scheduled, loss: mse}
