"""From YAML to a checked recipe, and from that to built components."""

from vp_keras.recipes.recipe import Recipe, RecipeSource, to_yaml

__all__ = ["Recipe", "RecipeSource", "to_yaml"]
