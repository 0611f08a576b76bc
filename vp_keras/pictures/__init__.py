"""Frames as things to look at, and as files."""
