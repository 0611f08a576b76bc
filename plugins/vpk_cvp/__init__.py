"""Compositional Video Prediction."""
