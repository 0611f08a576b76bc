"""CPNet: video classification from correspondence proposals."""
