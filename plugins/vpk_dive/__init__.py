"""DIVE and DDPAE: objects, and what was missing of them."""
