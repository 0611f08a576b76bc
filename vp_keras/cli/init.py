import shlex
from pathlib import Path

import click

import vp_keras
from vp_keras.cli import arguments
from vp_keras.cli.check import print_report
from vp_keras.text import one_line


@click.command("init")
@click.argument("data", type=arguments.PATH)
@arguments.overrides
@click.option(
    "-o",
    "--output",
    type=arguments.PATH,
    default="recipe.yaml",
    show_default=True,
    help="New file.",
)
@click.option(
    "--model",
    metavar="NAME",
    help="One of `vpk ls models`; it decides the task [default: convlstm; cpnet for classes].",
)
def command(data: Path, overrides: tuple[str, ...], output: Path, model: str | None) -> None:
    """Look at videos, frames, arrays or a folder per class, and write a recipe for them.

    KEY=VALUE gives what the files cannot tell, such as data.axes=NTCHW or data.no_data=255.
    """
    report = vp_keras.init(data, *overrides, output=output, model=model)
    click.echo("\n".join(map(one_line, report["findings"])) + "\n")
    print_report(report)
    click.echo(f"\nWrote {output}. Next: vpk train {shlex.quote(str(output))}")
