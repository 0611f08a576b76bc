"""The standard data sets."""
