import json
from pathlib import Path

import click

import vp_keras
from vp_keras.cli import arguments
from vp_keras.cli.tables import print_scores


@click.command("eval")
@arguments.run
@arguments.overrides
@arguments.as_json
def command(run: Path, overrides: tuple[str, ...], as_json: bool) -> None:
    """Score a run on held-out clips, by lead time, beside persistence."""
    scores = vp_keras.load(run).evaluate(*overrides)
    if as_json:
        click.echo(json.dumps(scores, indent=1))
    else:
        print_scores(scores, by_lead=True)
