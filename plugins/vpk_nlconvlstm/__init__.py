"""NL-ConvLSTM: restoring compressed video."""
