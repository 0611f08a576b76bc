"""Models that run without vp-keras."""
