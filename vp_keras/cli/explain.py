from pathlib import Path

import click

import vp_keras
from vp_keras.cli import arguments


@click.command("explain")
@arguments.run
@arguments.source
@arguments.overrides
@click.option("-o", "--output", type=arguments.PATH, required=True, help="A new or empty folder.")
@arguments.horizon
@arguments.seed
def command(
    run: Path,
    source: Path,
    overrides: tuple[str, ...],
    output: Path,
    horizon: int | None,
    seed: int,
) -> None:
    """Draw what a model does as it forecasts: its masks, attention and the like.

    INPUT and KEY=VALUE are as for `vpk predict`.
    """
    from vp_keras.pictures import explanations

    explanations.check_target(output)
    trained = vp_keras.load(run)
    trained.explain(trained.read(source, *overrides), horizon, seed=seed, output=output)
    for name, picture in trained.model.model.pictures.items():
        click.echo(f"{name}: {picture.caption}", err=True)
    click.echo(output)
