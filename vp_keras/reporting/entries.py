"""What can be said of each run."""

import csv
import json
import math
from collections.abc import Iterable
from importlib import metadata
from pathlib import Path
from typing import Any

import vp_keras
from vp_keras.errors import UserError
from vp_keras.recipes import Recipe
from vp_keras.runs import evidence
from vp_keras.runs.folder import RunFolder

Curve = list[tuple[float, float]]


def labelled(paths: Iterable[Path]) -> dict[str, Path]:
    """Names each run by as few of its last folders as tell it from the others."""
    given = {path.resolve(): path for path in paths}
    # A link keeps the name that it was given by.
    parts = {
        (p.resolve() if p.name in ("", "..") else p.absolute()).parts: p for p in given.values()
    }
    names = {}
    for own, path in parts.items():
        length = 1
        while any(other[-length:] == own[-length:] for other in parts if other != own):
            length += 1
        names["/".join(own[-length:])] = path
    return names


class Entry:
    """One run of a report.

    Attributes:
        curves: Each column of `metrics.csv`, by step.
        evidence: Only a run that has it is ranked.
        scores: Those of the evidence, or failing that of `scores.json`.
        outdated: Whether it has yet to be scored, or to fail at that.
        remarks: Why something is missing, or should be read with care.
    """

    def __init__(self, label: str, path: Path) -> None:
        self.label, self.folder = label, RunFolder(path)
        self.data = self.folder.description()
        self.recipe: dict[str, Any] = Recipe(self.folder.recipe).tree.plain()
        self.evidence: evidence.Evidence | None = None
        self.scores: dict[str, Any] | None = None
        self.outdated = True
        self.remarks: list[str] = []
        self._doubt = ""
        self.curves = self._read_curves()
        self.steps = int(max((c[-1][0] for c in self.curves.values()), default=0))
        if self.folder.origin.exists():
            self.remarks.append(
                "It was imported, so it has no training curves, and nothing checks that its "
                "weights have not seen these clips."
            )
        elif not self.curves:
            self.remarks.append("It has no training curves: metrics.csv is missing or unreadable.")
        elif self.steps < (planned := self.recipe["train"].get("steps", 0)):
            self.remarks.append(f"Its last validation was at step {self.steps:,} of {planned:,}.")

    @property
    def model(self) -> str:
        model = self.recipe.get("model", "")
        return str(model.get("type", "") if isinstance(model, dict) else model)

    def take_stored(self) -> None:
        """Takes what the folder holds, and finds whether scoring again could change it."""
        stored = evidence.read(self.folder)
        if stored is None:
            self.scores = self._read_scores()
            return
        if not stored.has_weights_of(self.folder):
            return
        self.evidence, self.scores = stored.evidence, stored.evidence.scores
        if not stored.has_recipe_of(self.folder):
            self._doubt = "its recipe changed"
        elif not all(path.exists() for path, _ in stored.data):
            self.remarks.append("Its data is gone. The scores and clips are those that it stored.")
        elif any(evidence.listing(path) != then for path, then in stored.data):
            self._doubt = "its data changed"
        elif stored.version != metadata.version("vp-keras"):
            self._doubt = "vp-keras changed"
        self.outdated = bool(self._doubt)

    def score(self, overrides: tuple[str, ...]) -> None:
        """With overrides, nothing that is stored can stand in for a failure."""
        self.outdated = False
        try:
            self.evidence = vp_keras.load(self.folder.path).score(*overrides).evidence()
            self.scores = self.evidence.scores
        except (UserError, OSError) as error:
            if overrides:
                raise UserError(f"{self.label} cannot be scored so. {error}") from error
            shown = "It has no scores or clips."
            if self.evidence:
                shown = f"Its scores and clips are from before {self._doubt}."
            elif self.scores:
                shown = (
                    "It is not ranked and has no clips: its scores.json does not say which weights "
                    "and clips it is of."
                )
            self.remarks.append(f"{shown} It cannot be scored now: {' '.join(str(error).split())}")

    def _read_scores(self) -> dict[str, Any] | None:
        try:
            scores = json.loads(self.folder.scores.read_bytes())
            return scores if {"metrics", "baselines", "protocol"} <= scores.keys() else None
        except (FileNotFoundError, ValueError, AttributeError):
            return None

    def _read_curves(self) -> dict[str, Curve]:
        curves: dict[str, Curve] = {}
        try:
            for row in csv.DictReader(self.folder.history.read_text("utf-8-sig").splitlines()):
                step = float(int(row.pop("step")))
                for name, cell in row.items():
                    if cell and math.isfinite(value := float(cell)):
                        curves.setdefault(name, []).append((step, value))
        except (FileNotFoundError, ValueError, KeyError, TypeError, csv.Error):
            return {}
        return curves
