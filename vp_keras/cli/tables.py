"""Scores as text."""

from typing import Any

import click

from vp_keras.cli import confusion, sequences
from vp_keras.text import one_line

TASK_TABLES = {"sequences": sequences.sequence_rows, "confusion": confusion.confusion_rows}
COLUMNS = 8
SAMPLE_COUNTS = 1, 2, 5, 10, 20, 50, 100, 200, 500


def print_table(rows: list[list[str]]) -> None:
    """Aligns the first column left and the others right."""
    widths = [max(len(cell) for cell in column) for column in zip(*rows, strict=True)]
    for first, *rest in rows:
        cells = [cell.rjust(width) for cell, width in zip(rest, widths[1:], strict=True)]
        click.echo("  ".join([first.ljust(widths[0]), *cells]).rstrip())


def print_scores(scores: dict[str, Any], by_lead: bool) -> None:
    protocol = scores["protocol"]
    click.echo(one_line(sequences.heading(scores) if "sequences" in scores else _heading(protocol)))
    means, curves = {"model": scores["metrics"]}, {"model": scores["by_lead"]}
    ensemble = scores.get("ensemble") if protocol["stochastic"] else None
    if ensemble:
        for pick in ("best", "worst"):
            label = f"{pick} of {protocol['samples']}"
            means[label], curves[label] = ensemble[pick], ensemble["by_lead"][pick]
    means |= scores["baselines"]
    columns = [
        [name, *(_cell(row[name]) if name in row else "" for row in means.values())]
        for name in scores["metrics"]
    ]
    _print_columns(["", *means], columns, COLUMNS)
    for key, rows_of in TASK_TABLES.items():
        if key in scores and (rows := rows_of(scores)):
            click.echo()
            print_table(rows)
    if by_lead and ensemble and ensemble["best_of"]:
        _print_best_of(ensemble["best_of"], protocol["samples"])
    if by_lead and scores["by_lead"]:
        _print_curves(curves | scores["baselines_by_lead"], protocol["horizon"])


def _print_best_of(best_of: dict[str, list], samples: int) -> None:
    counts = [count for count in SAMPLE_COUNTS if count < samples] + [samples]
    columns = [[name, *(_cell(curve[n - 1]) for n in counts)] for name, curve in best_of.items()]
    click.echo()
    _print_columns(["best of", *map(str, counts)], columns, COLUMNS)


def _print_curves(curves: dict[str, dict[str, list]], horizon: int) -> None:
    """Prints each metric's curves side by side, the model's under the metric's name."""
    tables: list[list[list[str]]] = [[]]
    for name in curves["model"]:
        columns = [
            [name if label == "model" else label, *map(_cell, named[name])]
            for label, named in curves.items()
            if name in named
        ]
        if tables[-1] and len(tables[-1]) + len(columns) > COLUMNS:
            tables.append([])
        tables[-1] += columns
    for columns in tables:
        click.echo()
        _print_columns(["lead", *(f"+{t + 1}" for t in range(horizon))], columns, len(columns))


def clip_length(facts: dict[str, Any]) -> str:
    future = f" -> {facts['horizon']}" if facts["horizon"] else ""
    return f"{facts['context']}{future} frames"


def _heading(protocol: dict[str, Any]) -> str:
    height, width, _ = protocol["frame_shape"]
    sentences = [
        f"{protocol['clips']:,} {protocol['split']} clips, "
        f"{clip_length(protocol)} of {height}x{width}."
    ]
    if protocol.get("views", [1, 1]) != [1, 1]:
        sentences.append(confusion.views_sentence(protocol))
    if protocol["units"]:
        sentences.append(f"Units: {protocol['units']}.")
    if protocol["convention"] != "default":
        sentences.append(f"Convention: {protocol['convention']}.")
    if (samples := protocol["samples"]) > 1:
        sentences.append(
            f"{samples} samples of each, from seed {protocol['seed']}; `model` is their mean score."
            if protocol["stochastic"]
            else f"The model is deterministic, so its {samples} samples are the same."
        )
    if protocol.get("masked_share"):
        sentences.append(f"{100 * protocol['masked_share']:.3g}% of pixels are not scored.")
    for name, count in protocol.get("counts", {}).get("model", {}).items():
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
