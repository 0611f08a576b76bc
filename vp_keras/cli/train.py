import json
import shlex
import signal
import sys
from pathlib import Path

import click

import vp_keras
from vp_keras.cli import arguments
from vp_keras.cli.tables import print_scores


@click.command("train")
@arguments.recipe
@arguments.overrides
@click.option("-o", "--output", type=arguments.PATH, help="The run folder [default: runs/NAME].")
def command(recipe: str, overrides: tuple[str, ...], output: Path | None) -> None:
    """Train a recipe, then score it. The same command resumes."""
    arguments.check_syntax(recipe, overrides)
    try:
        run = vp_keras.train(recipe, *overrides, output=output)
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)  # Click's own status, 1, means divergence here.
    if run is None:
        return
    folder = run.folder
    print_scores(json.loads(folder.scores.read_bytes()), by_lead=False)
    click.echo(f"\nRun:       {folder.path}")
    title = "Forecasts:" if run.data.task == "prediction" else "Examples:"
    click.echo(f"{title:11}{folder.forecast}")
    click.echo(f"Curves:    tensorboard --logdir {shlex.quote(str(folder.logs))}")
