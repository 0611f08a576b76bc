"""The table of scores, with the baselines among the runs."""

import dataclasses
import math
from typing import Any, Literal

from vp_keras.errors import UserError, suggestion
from vp_keras.reporting.entries import Entry

SAME = 1e-3  # Optical flow, computed on two machines, differs in the fifth digit.

Scores = dict[str, float | None]


@dataclasses.dataclass
class Row:
    """A run or a baseline.

    Attributes:
        kind: A baseline with `hindsight` is a model that was shown the future. It has no rank.
        series: Ties the row to its curves and clips. A run's is its number in the report.
    """

    label: str
    kind: Literal["run", "baseline", "hindsight", "unranked"]
    series: str
    scores: Scores
    by_lead: dict[str, list[float | None]]
    entry: Entry | None = None
    rank: int | None = None


class Ranking:
    """Orders the runs that have evidence, by one score.

    Attributes:
        names: Of all scores: `by`, then the metrics' headlines, then the rest.
        by: None if there is nothing that the runs can be ranked by.
    """

    def __init__(self, entries: list[Entry], by: str | None) -> None:
        self._ways = {k: v for e in entries if e.evidence for k, v in e.evidence.better.items()}
        runs = [_run_row(entry, number) for number, entry in enumerate(entries)]
        ranked = [row for row in runs if row.kind == "run"]
        scored = [entry for entry in entries if entry.scores]
        names = dict.fromkeys(name for row in runs for name in row.scores)
        usable = [n for n in names if self.way(n) and all(n in row.scores for row in ranked)]
        if by is not None and by not in usable:
            raise UserError(
                f"The runs cannot be ranked by {by!r}.{suggestion(by, usable)} They all have: "
                f"{', '.join(usable) or 'no score that is better higher or lower'}."
            )
        self.by = by or next(iter(usable), None)
        self.names = sorted(names, key=lambda name: (name != self.by, name not in self._ways))
        # Baselines of clips that are not known to be the same must not stand among the ranked.
        others = _baselines([entry for entry in scored if entry.evidence] or scored)
        rivals = ranked + [row for row in others if row.kind == "baseline"]
        if not ranked:
            rivals, runs = runs + rivals, []
        self.rivals = sorted(rivals, key=lambda row: self._badness(row, self.by))
        self.rows = self.rivals + [r for r in others + runs if r.kind in ("hindsight", "unranked")]
        for row in ranked:
            if math.isfinite(own := self._badness(row, self.by)):
                row.rank = 1 + sum(self._badness(other, self.by) < own for other in ranked)

    def way(self, name: str) -> str | None:
        """A score such as `csi_20` improves as the metric that gave it does."""
        while name and name not in self._ways:
            name = name.rpartition("_")[0]
        return self._ways.get(name)

    def is_best(self, row: Row, name: str) -> bool:
        least = min(self._badness(rival, name) for rival in self.rivals)
        return row.kind in ("run", "baseline") and self._badness(row, name) == least < math.inf

    def share(self, row: Row) -> float:
        """A row's `by` as a share of the largest. A negative one has none."""
        values = (each.scores.get(self.by or "") or 0 for each in (row, *self.rows))
        sizes = [value if 0 < value < math.inf else 0 for value in values]
        return sizes[0] / (max(sizes) or 1)

    def _badness(self, row: Row, name: str | None) -> float:
        if name is None or (value := row.scores.get(name)) is None or math.isnan(value):
            return math.inf
        return {"lower": value, "higher": -value}.get(self.way(name) or "", math.inf)


def _run_row(entry: Entry, number: int) -> Row:
    scores: dict[str, Any] = entry.scores or {}
    kind: Any = "run" if entry.evidence else "unranked"
    means, curves = scores.get("metrics", {}), scores.get("by_lead", {})
    return Row(entry.label, kind, str(number), means, curves, entry)


def _baselines(entries: list[Entry]) -> list[Row]:
    """One row for each, unless it differs between runs, as one fitted to training data can."""
    found: dict[tuple[str, bool], list[tuple[list[str], Scores, dict]]] = {}
    for entry in entries:
        scores: Any = entry.scores
        for name, means in scores["baselines"].items():
            hindsight = name not in scores["protocol"].get("baselines", [name])
            versions = found.setdefault((name, hindsight), [])
            same = next((each for each in versions if _agree(each[1], means)), None)
            if same is None or hindsight:
                versions.append(same := ([], {}, {}))
            same[0].append(entry.label)
            same[1].update(means)
            same[2].update(scores.get("baselines_by_lead", {}).get(name, {}))
    rows: list[Row] = []
    for (name, hindsight), versions in found.items():
        for labels, means, curves in versions:
            label = f"{name} ({', '.join(labels)})" if hindsight or len(versions) > 1 else name
            kind: Any = "hindsight" if hindsight else "baseline"
            rows.append(Row(label, kind, f"b{len(rows)}", means, curves))
    return rows


def _agree(one: Scores, other: Scores) -> bool:
    pairs = ((one[name], other[name]) for name in one.keys() & other.keys())
    return all(a == b or (a and b and math.isclose(a, b, rel_tol=SAME)) for a, b in pairs)
