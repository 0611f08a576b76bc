"""Wavelet video prediction with differential attention (Jin and Hu, 2022), and wavelet layers."""
