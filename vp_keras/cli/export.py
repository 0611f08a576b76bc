from pathlib import Path

import click

import vp_keras
from vp_keras.cli import arguments


@click.command("export")
@arguments.run
@click.option("-o", "--output", type=arguments.PATH, required=True, help="Holds the versions.")
@click.option("--format", type=click.Choice(["savedmodel"]), expose_value=False, help="The format.")
def command(run: Path, output: Path) -> None:
    """Write a SavedModel as OUTPUT/<next version>, checked against the run."""
    click.echo(vp_keras.load(run).export(output))
