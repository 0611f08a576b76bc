"""Scores as text."""

from typing import Any

import click


def print_table(rows: list[list[str]]) -> None:
    """Aligns the first column left and the others right."""
    widths = [max(len(cell) for cell in column) for column in zip(*rows, strict=True)]
    for first, *rest in rows:
        cells = [cell.rjust(width) for cell, width in zip(rest, widths[1:], strict=True)]
        click.echo("  ".join([first.ljust(widths[0]), *cells]))


def print_scores(scores: dict[str, Any], by_lead: bool) -> None:
    protocol, names = scores["protocol"], list(scores["metrics"])
    height, width, _ = protocol["frame_shape"]
    click.echo(
        f"{protocol['clips']:,} {protocol['split']} clips, {protocol['context']} -> "
        f"{protocol['horizon']} frames of {height}x{width}. {' '.join(protocol['notes'])}".strip()
    )
    means = {"model": scores["metrics"]} | scores["baselines"]
    rows = [[label, *(f"{values[n]:.5g}" for n in names)] for label, values in means.items()]
    print_table([["", *names], *rows])
    if by_lead:
        curves = scores["by_lead"], scores["baselines_by_lead"]["persistence"]
        rows = [
            [f"+{t + 1}", *(f"{curve[n][t]:.5g}" for n in names for curve in curves)]
            for t in range(protocol["horizon"])
        ]
        click.echo()
        print_table([["lead", *(title for n in names for title in (n, "persistence"))], *rows])
