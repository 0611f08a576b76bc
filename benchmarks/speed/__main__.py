"""Measures the chosen parts, one job at a time, and prints their Markdown tables.

Each row is added to the output file once measured, and a second run measures only the rows that
are missing or failed. A row's name is its part and first cells, such as `pytorch / MIM / Train 8`.
"""

import argparse
import importlib
import re
import sys
import time
from pathlib import Path

from benchmarks.speed import machine, processes, tables
from benchmarks.speed.results import Results

PARTS = (
    *("pytorch", "shapes", "keras", "scaling", "bfloat16"),
    *("papers", "interfaces", "commands", "scoring", "whole_run"),
)


def parse(arguments):
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
    add = parser.add_argument
    add("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}; default: all")
    add("--torch-python", default=sys.executable, help="an interpreter that has PyTorch and NumPy")
    add("--models", nargs="+", help="only these models' rows, such as predrnnpp")
    add("--only", type=pattern, metavar="REGEX", help="only the rows whose names match")
    add("--redo", type=pattern, metavar="REGEX", help="measure again the rows whose names match")
    add("--output", type=Path, metavar="FILE.jsonl", help="where rows are kept between runs")
    add("--show", action="store_true", help="measure nothing, and print the rows kept")
    add("--timeout", type=float, default=300, help="seconds for one side of one row")
    add("--stop-after", type=float, default=float("inf"), help="start no row after these seconds")
    options = parser.parse_args(arguments)
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"no part is named {unknown.pop()}")
    return options


def pattern(text):
    return re.compile(text, re.IGNORECASE)


def plain(model):
    """A model's name as typed: `PredRNN++` and `predrnnpp` are the same."""
    return re.sub(r"[\W_]", "", model.lower().replace("+", "p"))


def chosen(name, part, options):
    """Yields the name and the case of each row that the options ask for."""
    for case in part.cases(options):
        row, model = " / ".join([name, *case.labels.values()]), case.labels.get("Model")
        if model and options.models and plain(model) not in map(plain, options.models):
            continue
        if not options.only or options.only.search(row):
            yield row, case


def measured(case):
    try:
        return {"machine": machine.describe(), "figures": case.measure()}
    except Exception as error:
        return {"error": f"{type(error).__name__}: {error}"}


def main(arguments=None):
    options = parse(arguments)
    results, failed = Results(options.output), False
    processes.Worker.timeout = options.timeout
    deadline = time.monotonic() + options.stop_after
    for name in options.parts or PARTS:
        part, rows = importlib.import_module(f"benchmarks.speed.{name}"), []
        for row, case in chosen(name, part, options):
            due = "figures" not in results.get(row) or (options.redo and options.redo.search(row))
            start = time.monotonic()
            if due and not options.show and start < deadline:
                results.add(row, measured(case) | {"wall_seconds": time.monotonic() - start})
                print(
                    row, *tables.cells(part.COLUMNS, results.get(row)), sep=" | ", file=sys.stderr
                )
            rows.append((case.labels, results.get(row)))
            failed |= "error" in results.get(row)
        processes.close_shared()
        if rows:
            print(tables.section(name, part, rows), flush=True)
    return int(failed)


if __name__ == "__main__":
    raise SystemExit(main())
