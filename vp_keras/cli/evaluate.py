import json
from pathlib import Path

import click

import vp_keras
from vp_keras.cli import arguments
from vp_keras.cli.tables import print_scores


@click.command("eval")
@arguments.run
@arguments.overrides
@click.option("--samples", type=int, help="Forecasts of each clip. Short for eval.samples=N.")
@click.option("--seed", type=int, help="For stochastic models. Short for eval.seed=S.")
@arguments.as_json
def command(
    run: Path, overrides: tuple[str, ...], samples: int | None, seed: int | None, as_json: bool
) -> None:
    """Score a run on held-out clips, by lead time, beside the baselines."""
    if samples is not None:
        overrides += (f"eval.samples={samples}",)
    if seed is not None:
        overrides += (f"eval.seed={seed}",)
    scores = vp_keras.load(run).evaluate(*overrides)
    if as_json:
        click.echo(json.dumps(scores, indent=1))
    else:
        print_scores(scores, by_lead=True)
