from pathlib import Path

import click

import vp_keras
from vp_keras.cli import arguments


@click.command("export")
@arguments.run
@click.option("-o", "--output", type=arguments.PATH, required=True, help="Holds the versions.")
@click.option(
    "--format", type=click.Choice(["savedmodel", "onnx"]), default="savedmodel", show_default=True
)
def command(run: Path, output: Path, format: str) -> None:
    """Write a SavedModel or ONNX model as OUTPUT/<next version>, checked against the run."""
    click.echo(vp_keras.load(run).export(output, format))
