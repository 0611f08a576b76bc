"""The packaged recipes, installed as `vpk_recipes`."""
