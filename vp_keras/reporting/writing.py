"""From run folders to the page's file."""

import os
from collections.abc import Iterable
from pathlib import Path

from vp_keras.errors import UserError
from vp_keras.files import write_text
from vp_keras.progress import console
from vp_keras.reporting import protocols
from vp_keras.reporting.entries import Entry, labelled
from vp_keras.reporting.rendering import MARK, render
from vp_keras.text import one_line

MOST_RUNS = 100
SUFFIXES = ".html", ".htm"

Place = str | os.PathLike[str]


def report(
    runs: Place | Iterable[Place], *overrides: str, output: Place, rank_by: str | None = None
) -> Path:
    """Writes one HTML page that ranks runs beside their baselines, and returns its path.

    Scores that a run holds are used if they are still true, and otherwise it is scored again.
    No run is changed. Runs that were scored under different protocols are refused.

    Args:
        runs: A run folder, or several.
        overrides: Of `data` and `eval`, such as `eval.clips=100`. All runs are then scored anew.
        output: An `.html` file. If it exists, it must be an earlier report.
        rank_by: A score's name. Default: the first that all runs have.
    """
    target = Path(output)
    _check_target(target)
    places = [runs] if isinstance(runs, str | os.PathLike) else list(runs)
    if not 1 <= len(places) <= MOST_RUNS:
        raise UserError(f"A report takes 1 to {MOST_RUNS} runs, not {len(places):,}.")
    entries = [Entry(label, path) for label, path in labelled(map(Path, places)).items()]
    protocols.require_one_task(entries)
    for entry in entries if not overrides else ():
        entry.take_stored()
    protocols.require_same([entry for entry in entries if not entry.outdated])
    for entry in entries:
        if entry.outdated:
            console.print(f"Scoring {one_line(entry.label)}.")
            entry.score(overrides)
            protocols.require_same([each for each in entries if not each.outdated])
        for remark in entry.remarks:
            console.print(one_line(f"{entry.label}: {remark}"))
    page = render(entries, overrides, rank_by)
    _check_target(target)  # Scoring may have taken hours.
    write_text(target, page)
    return target


def _check_target(path: Path) -> None:
    if path.suffix.lower() not in SUFFIXES:
        raise UserError(f"Cannot write {path}. Name an .html file.")
    if path.is_file():
        with path.open("rb") as file:
            if MARK.encode() in file.read(200):
                return
    if path.exists():
        raise UserError(f"{path} exists and is not a report. Name another file with -o.")
