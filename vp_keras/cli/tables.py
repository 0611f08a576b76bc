"""Scores as text."""

from typing import Any

import click

COLUMNS = 8


def print_table(rows: list[list[str]]) -> None:
    """Aligns the first column left and the others right."""
    widths = [max(len(cell) for cell in column) for column in zip(*rows, strict=True)]
    for first, *rest in rows:
        cells = [cell.rjust(width) for cell, width in zip(rest, widths[1:], strict=True)]
        click.echo("  ".join([first.ljust(widths[0]), *cells]))


def print_scores(scores: dict[str, Any], by_lead: bool) -> None:
    protocol = scores["protocol"]
    click.echo(_heading(protocol))
    means = {"model": scores["metrics"]} | scores["baselines"]
    columns = [[name, *(_cell(row[name]) for row in means.values())] for name in scores["metrics"]]
    _print_columns(["", *means], columns, COLUMNS)
    if by_lead and scores["by_lead"]:
        columns = []
        for name, curve in scores["by_lead"].items():
            columns.append([name, *map(_cell, curve)])
            for label, curves in scores["baselines_by_lead"].items():
                columns.append([label, *map(_cell, curves[name])])
        leads = [f"+{t + 1}" for t in range(protocol["horizon"])]
        click.echo()
        _print_columns(["lead", *leads], columns, max(1, COLUMNS // len(means)) * len(means))


def _heading(protocol: dict[str, Any]) -> str:
    height, width, _ = protocol["frame_shape"]
    sentences = [
        f"{protocol['clips']:,} {protocol['split']} clips, {protocol['context']} -> "
        f"{protocol['horizon']} frames of {height}x{width}."
    ]
    if protocol["units"]:
        sentences.append(f"Units: {protocol['units']}.")
    if protocol["convention"] != "default":
        sentences.append(f"Convention: {protocol['convention']}.")
    if protocol["samples"] > 1:
        sentences.append(f"{protocol['samples']} samples of each.")
    if protocol["masked_share"]:
        sentences.append(f"{100 * protocol['masked_share']:.3g}% of pixels are not scored.")
    for name, count in protocol["counts"]["model"].items():
        metric, skipped, what = name.rpartition("_skipped_")
        if skipped:
            sentences.append(f"{metric} leaves out {count:,} {what} with such pixels.")
    return " ".join(sentences + protocol["notes"])


def _cell(score: float | None) -> str:
    return "-" if score is None else f"{score:.5g}"


def _print_columns(labels: list[str], columns: list[list[str]], most: int) -> None:
    """Prints tables of at most `most` columns each, beside the same labels."""
    for start in range(0, len(columns), most):
        if start:
            click.echo()
        print_table(list(map(list, zip(labels, *columns[start : start + most], strict=True))))
