import re
from pathlib import Path

import click

import vp_keras
from vp_keras.cli import arguments

OVERRIDE = re.compile(r"(data|eval|model|train)(\.[\w.]+)?=")


@click.command("report")
@click.argument("words", nargs=-1, required=True, metavar="RUN... [KEY=VALUE]...")
@click.option("-o", "--output", type=arguments.PATH, required=True, help="An .html file.")
@click.option("--rank-by", metavar="SCORE", help="[default: the first that all runs have]")
def command(words: tuple[str, ...], output: Path, rank_by: str | None) -> None:
    """Compare runs on one self-contained HTML page.

    Runs that were scored under different protocols are refused. With KEY=VALUE, as for `vpk eval`,
    all are scored anew.
    """
    overrides = [word for word in words if OVERRIDE.match(word) and not Path(word).is_dir()]
    runs = [word for word in words if word not in overrides]
    click.echo(vp_keras.report(runs, *overrides, output=output, rank_by=rank_by))
