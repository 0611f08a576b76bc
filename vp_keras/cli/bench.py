import json

import click

from vp_keras.cli import arguments


@click.command("bench")
@arguments.recipe
@arguments.overrides
@click.option("--mode", type=click.Choice(["infer", "train"]), default="infer", show_default=True)
@click.option("--batch", type=click.IntRange(1), help="Clips [default: train.batch_size].")
@click.option("--repeats", type=click.IntRange(1), default=2, help="Timed calls after the first.")
@arguments.as_json
def command(
    recipe: str,
    overrides: tuple[str, ...],
    mode: str,
    batch: int | None,
    repeats: int,
    as_json: bool,
) -> None:
    """Time a forecast or a training step, on random frames.

    Forecasts are in float32, as those of `vpk predict` are; train.precision is for training.
    """
    from vp_keras.recipes import Recipe

    plan = Recipe(recipe, [*overrides, *([f"train.batch_size={batch}"] if batch else [])])
    from vp_keras.training.timing import bench

    result = bench(plan, mode, repeats)
    if as_json:
        click.echo(json.dumps(result))
    else:
        click.echo(
            f"{mode}, batch {result['batch']}, {result['precision']}: "
            f"{result['seconds']:.3f} s a call, {result['first_call_seconds']:.1f} s for the first "
            f"(about {result['compile_seconds']:.1f} s of tracing and compiling), "
            f"peak memory {result['peak_memory_bytes'] / 1e9:.2f} GB"
        )
