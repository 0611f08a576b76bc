import tempfile
from pathlib import Path
from typing import Any

import click

import vp_keras
from vp_keras.cli import arguments
from vp_keras.cli.tables import clip_length, print_table
from vp_keras.text import one_line


@click.command("check")
@arguments.recipe
@arguments.overrides
def command(recipe: str, overrides: tuple[str, ...]) -> None:
    """Check a recipe and its data, and show what training would see."""
    arguments.check_syntax(recipe, overrides)
    print_report(vp_keras.check(recipe, *overrides))


def print_report(report: dict[str, Any]) -> None:
    data = report["data"]
    rows = [[name, *(f"{n:,}" for n in split.values())] for name, split in report["splits"].items()]
    print_table([["split", "sequences", "clips"], *rows])
    for note in report["notes"]:
        click.echo(one_line(note))
    click.echo(f"\nClip:       {clip_length(data)}")
    if data["classes"]:
        click.echo(f"Classes:    {len(data['classes']):,}")
    for name, field in data["fields"].items():
        shape = ", ".join(str(size or "T") for size in field["shape"])
        click.echo(f"Field:      {name}, {field['dtype']} ({shape})")
    ranges = *data["range"], *report["sample_range"]
    click.echo("Range:      {:g} to {:g}; in the sample, {:g} to {:g}".format(*ranges))
    for title, fact in ("Units:", "units"), ("Stored as:", "stored_as"), ("Step, s:", "time_step"):
        if data[fact]:
            click.echo(f"{title:12}{data[fact]}")
    click.echo(f"Parameters: {report['parameters']:,}")
    sample = Path(tempfile.mkdtemp(prefix="vpk-check-"), "sample.gif")
    sample.write_bytes(report["sample_gif"])
    click.echo(f"Sample:     {sample}")
