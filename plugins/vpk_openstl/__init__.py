"""Runs from OpenSTL's checkpoints."""
