"""Stochastic video prediction: SAVP, SV2P and SVG."""
