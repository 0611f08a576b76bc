"""KerasCV's augmentations as transforms of whole clips. Needs the extra `kerascv`."""
