"""Arguments that several commands take."""

from pathlib import Path

import click

PATH = click.Path(path_type=Path)

recipe = click.argument("recipe")
run = click.argument("run", type=PATH)
source = click.argument("source", metavar="INPUT", type=PATH)
overrides = click.argument("overrides", nargs=-1, metavar="[KEY=VALUE]...")
horizon = click.option("--horizon", type=int, help="Frames to predict [default: as in training].")
seed = click.option("--seed", type=int, default=0, help="For stochastic models.")
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def check_syntax(recipe: str, overrides: tuple[str, ...]) -> None:
    """Reports a recipe that cannot be read now, rather than after TensorFlow has loaded."""
    from vp_keras.recipes import Recipe

    Recipe(recipe, overrides)
