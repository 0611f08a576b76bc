"""From a user's files to a first recipe."""

from vp_keras.starter.drafting import draft_recipe

__all__ = ["draft_recipe"]
