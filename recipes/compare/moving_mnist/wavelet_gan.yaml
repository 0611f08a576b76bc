extends: wavelet_gan/start
model: {output_bias: -1, loss: mse}
