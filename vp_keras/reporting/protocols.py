"""Whether runs' scores can be compared, and how they were got."""

import collections
import json
from collections.abc import Iterator
from typing import Any

from vp_keras.errors import UserError
from vp_keras.reporting.entries import Entry
from vp_keras.text import one_line

# The seed is not among them: it picks other draws of the same thing.
TERMS = {
    "split": "split",
    "clips": "number of clips",
    "context": "context",
    "horizon": "horizon",
    "frame_shape": "frame shape",
    "data_range": "range",
    "units": "units",
    "convention": "convention",
    "samples": "samples",
    "views": "views",
    "luma": "luma",
    "fingerprint": "fingerprint of the clips",
}


def require_one_task(entries: list[Entry]) -> None:
    if line := _difference("task", {entry.label: entry.data.task for entry in entries}):
        raise UserError(f"These runs cannot be ranked together. Give each task a report.\n  {line}")


def require_same(entries: list[Entry]) -> None:
    """Refuses, naming all that differs. A term that old scores lack differs from nothing."""
    terms = {entry.label: terms_of(entry.scores["protocol"]) for entry in entries if entry.scores}
    if not (lines := list(_differences(terms))):
        return
    if len({each.get(TERMS["fingerprint"]) for each in terms.values()} - {None}) > 1:
        options = {entry.label: _data_options(entry) for entry in entries if entry.scores}
        lines += _differences(options)
    advice = (
        "Report them apart, or score them all alike by adding KEY=VALUE, such as data.path=clips, "
        "data.horizon=10 or eval.samples=1."
    )
    heading = "These runs were scored under different protocols, so they cannot be ranked together."
    raise UserError("\n  ".join([heading, *lines]) + f"\n{advice}")


def terms_of(protocol: dict[str, Any]) -> dict[str, Any]:
    """What must agree for two runs to be ranked together."""
    terms = {name: protocol[key] for key, name in TERMS.items() if key in protocol}
    if protocol.get("task") == "restoration":
        # Whole videos are scored. The context is only the length of a training clip.
        del terms["context"]
    for name, options in protocol.get("metrics", {}).items():
        terms |= {f"{name}'s {option}": value for option, value in options.items()}
    return terms


def facts(protocol: dict[str, Any]) -> dict[str, str]:
    """The protocol in brief, for the top of the page."""
    task, (low, high) = protocol.get("task", "prediction"), protocol["data_range"]
    things = {"restoration": "frames", "classification": "videos"}.get(task, "clips")
    found = {f"{protocol['split']} {things}": f"{protocol['clips']:,}"}
    if task != "restoration":
        future = f" → {protocol['horizon']}" if protocol["horizon"] else ""
        found["frames"] = f"{protocol['context']}{future}"
    found["size"] = "×".join(map(str, protocol["frame_shape"]))
    found["range"] = f"{low:g} to {high:g} {protocol.get('units') or ''}"
    if protocol.get("masked_share"):
        found["pixels with no data"] = f"{100 * protocol['masked_share']:.3g}%"
    if protocol.get("convention", "default") != "default":
        found["convention"] = protocol["convention"]
    if protocol.get("samples", 1) > 1:
        found["samples"] = str(protocol["samples"])
    if "views" in protocol:
        found["clips × crops"] = " × ".join(map(str, protocol["views"]))
    if "luma" in protocol:
        found["luma"] = protocol["luma"]
    return found


def _data_options(entry: Entry) -> dict[str, Any]:
    data = entry.recipe.get("data")
    options = data if isinstance(data, dict) else {"type": data}
    return {f"data.{name}": value for name, value in options.items() if name not in TERMS}


def _differences(terms: dict[str, dict[str, Any]]) -> Iterator[str]:
    for name in dict.fromkeys(name for each in terms.values() for name in each):
        values = {label: each[name] for label, each in terms.items() if name in each}
        if line := _difference(name, values):
            yield line


def _difference(name: str, values: dict[str, Any]) -> str:
    groups = collections.defaultdict(list)
    for label, value in values.items():
        groups[value if isinstance(value, str) else json.dumps(value)].append(label)
    sides = "; ".join(f"{value} in {', '.join(labels)}" for value, labels in groups.items())
    return one_line(f"{name}: {sides}") if len(groups) > 1 else ""
