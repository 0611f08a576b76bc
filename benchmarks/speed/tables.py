"""Rows as Markdown."""

import inspect
import math
import string


class Figures(string.Formatter):
    """Adds two formats: `s` for seconds, to three digits, and `GB` for bytes."""

    def format_field(self, value, spec):
        if spec == "s" and not isinstance(value, str):
            return f"{value:.{max(0, 2 - math.floor(math.log10(abs(value) or 1)))}f}"
        return f"{value / 1e9:.2f}" if spec == "GB" else format(value, spec)


def cell(template, figures):
    try:
        return Figures().format(template, **figures)
    except KeyError:
        return ""


def cells(columns, row):
    """A row's figures. A column that names a figure which the row lacks is left blank."""
    if "figures" in row:
        return [cell(template, row["figures"]) for template in columns.values()]
    note = f"failed: {row['error']}" if "error" in row else "not measured"
    return [" ".join(note.replace("|", "/").split())[:200], *[""] * (len(columns) - 1)]


def section(name, part, rows):
    """A part's caption and table. `rows` holds each case's labels and its result."""
    headings = list(rows[0][0])
    lines = [
        [*headings, *part.COLUMNS],
        ["---"] * len(headings) + ["--:"] * len(part.COLUMNS),
        *([*labels.values(), *cells(part.COLUMNS, row)] for labels, row in rows),
    ]
    table = "\n".join(f"| {' | '.join(line)} |" for line in lines)
    machines = dict.fromkeys(row["machine"] for _, row in rows if "machine" in row)
    peers = dict.fromkeys(row["figures"].get("peer") for _, row in rows if "figures" in row)
    setting = " ".join(f"{each}." for each in (*machines, *peers) if each)
    command = f"`python -m benchmarks.speed {name}`"
    return f"## {name}\n\n{inspect.getdoc(part)}\n\n{table}\n\n{command}: {setting}\n"
