"""PredRNN, PredRNN++ and the ConvLSTM stack they grew from."""
