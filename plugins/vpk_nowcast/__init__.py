"""Nowcasting: optical flow, extrapolation along it, and a model that corrects the extrapolation."""
