"""Filling in the page. Every text is escaped, and none reaches the script or the style."""

import base64
import hashlib
import math
from importlib import metadata, resources
from typing import Any

import jinja2
import numpy as np
from markupsafe import Markup

from vp_keras.pictures.sheets import NO_DATA
from vp_keras.recipes import to_yaml
from vp_keras.reporting import charts, protocols
from vp_keras.reporting.charts import Chart, Line, chart, numbered
from vp_keras.reporting.entries import Curve, Entry
from vp_keras.reporting.privacy import Pathless
from vp_keras.reporting.ranking import Ranking, Row
from vp_keras.reporting.stages import Reels, Stage, data_url
from vp_keras.text import one_line

MARK = "<!-- Written by vpk report, which replaces only files that begin so. -->"
MISTAKES_SHOWN = 10


def render(entries: list[Entry], overrides: tuple[str, ...], rank_by: str | None) -> str:
    ranking, reels, pathless = Ranking(entries, rank_by), Reels(), Pathless(entries, overrides)
    runs = [row for row in ranking.rows if row.entry]
    ranked = [row for row in runs if row.kind == "run"]
    results = [row.entry.scores for row in runs if row.entry and row.entry.scores]
    notes = [note for scores in results for note in scores["protocol"].get("notes", [])]
    terms = {
        k: v for each in results[::-1] for k, v in protocols.terms_of(each["protocol"]).items()
    }
    content = {
        "task": entries[0].data.task,
        "facts": protocols.facts(results[0]["protocol"]) if results else {},
        "terms": terms,
        "notes": list(dict.fromkeys(pathless(notes))),
        "overrides": overrides,
        "ranking": ranking,
        "runs": runs,
        "remarks": _remarks(runs, pathless),
        "lead_charts": _lead_charts(ranking, entries, overrides),
        "validation_charts": _validation_charts(ranking, runs),
        "side_by_side": reels.side_by_side(ranked),
        "details": {row.series: _details(row, reels) for row in runs},
    }
    pictures, shrink = reels.pictures()
    style, script = (_asset(name) for name in ("style.css", "player.js"))
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "page"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_as_text,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"pathless": pathless, "score": _score, "url": data_url, "yaml": to_yaml}
    environment.filters["zip"] = lambda *lists: list(zip(*lists, strict=True))
    environment.globals |= {"plot": charts, "no_data": NO_DATA, "mistakes": _mistakes}
    return environment.get_template("report.html").render(
        content,
        mark=Markup(MARK),
        version=metadata.version("vp-keras"),
        pictures=pictures,
        shrink=shrink,
        style=style,
        script=script,
        hashes={"style": _hash(style), "script": _hash(script)},
    )


def _remarks(runs: list[Row], pathless: Pathless) -> dict[str, list[Row]]:
    """Each remark once, with the runs that it is true of."""
    found: dict[str, list[Row]] = {}
    for row in runs:
        for remark in row.entry.remarks if row.entry else ():
            found.setdefault(pathless(remark), []).append(row)
    return found


def _lead_charts(ranking: Ranking, entries: list[Entry], overrides: tuple[str, ...]) -> list[Chart]:
    seconds, *others = {entry.data.time_step for entry in entries}
    known = not others and not any(override.startswith("data") for override in overrides)
    minutes = seconds // 60 if known and seconds and not seconds % 60 else None
    rows = [row for row in ranking.rows if row.kind != "unranked" or not ranking.by]
    found = []
    for name in ranking.names:
        curves = ((row, numbered(row.by_lead.get(name) or [], minutes or 1)) for row in rows)
        lines = [Line(row.label, row.series, points) for row, points in curves]
        found.append(chart(name, "minutes ahead" if minutes else "frames ahead", lines))
    return list(filter(None, found))


def _validation_charts(ranking: Ranking, runs: list[Row]) -> list[Chart]:
    curves = {(row.label, row.series): row.entry.curves for row in runs if row.entry}
    columns = (name for each in curves.values() for name in each if name.startswith("val_"))
    names = dict.fromkeys([*ranking.names, *(name.removeprefix("val_") for name in columns)])
    found = []
    for name in names:
        lines = [Line(*run, _trained(each.get(f"val_{name}", []))) for run, each in curves.items()]
        found.append(chart(name, "step", lines, may_log=True))
    return list(filter(None, found))


def _trained(curve: Curve) -> Curve:
    """The score before the first step would flatten all the others."""
    return [point for point in curve if point[0]] or curve


def _details(row: Row, reels: Reels) -> dict[str, Any]:
    entry: Any = row.entry
    loss = Line(row.label, row.series, entry.curves.get("loss", []))
    drawn = [chart("training loss", "step", [loss], may_log=True)]
    ensemble = (entry.scores or {}).get("ensemble")
    if ensemble and entry.scores["protocol"]["stochastic"]:
        for name, curve in ensemble["best_of"].items():
            line = Line(row.label, row.series, numbered(curve))
            drawn.append(chart(name, "best of this many samples", [line]))
    else:
        ensemble = None
    found = {"charts": list(filter(None, drawn)), "ensemble": ensemble, "extremes": [], "own": []}
    if evidence := entry.evidence:
        best, worst = (Stage(reels.alone(each)) for each in (evidence.best, evidence.worst))
        found["extremes"] = [pair for pair in (("Best", best), ("Worst", worst)) if pair[1].groups]
        found["own"] = [Stage(reels.alone([scene])) for scene in evidence.own]
    return found


def _mistakes(counts: list[list[int]]) -> list[tuple[int, int, int]]:
    """The commonest in a confusion matrix: the true class, the answer, and how many."""
    wrong = np.array(counts)
    np.fill_diagonal(wrong, 0)
    order = np.argsort(-wrong, axis=None, stable=True)[:MISTAKES_SHOWN]
    pairs = (divmod(int(place), len(wrong)) for place in order)
    return [(*pair, int(wrong[pair])) for pair in pairs if wrong[pair]]


def _score(value: float | None) -> str:
    if value is None:
        return "undefined"
    return f"{value:#.5g}".removesuffix(".") if math.isfinite(value) else str(value)


def _as_text(value: Any) -> Any:
    """Control characters could reorder the text around a name, or not be UTF-8 at all."""
    return one_line(value) if type(value) is str and not value.isprintable() else value


def _asset(name: str) -> Markup:
    return Markup(resources.files(__package__).joinpath("page", name).read_text("utf-8"))


def _hash(text: str) -> str:
    return f"sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}"
