"""The steps from a path to a recipe: how to read it, its range, its window, then the model."""

import dataclasses
import math
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from vp_keras import components
from vp_keras.data import Dataset, Found, SequenceDataset, Splits
from vp_keras.data.numeric import NumericDataset
from vp_keras.data.sequences import TooFewFrames
from vp_keras.description import Task
from vp_keras.errors import UserError
from vp_keras.progress import progress
from vp_keras.recipes import sources
from vp_keras.recipes.tree import from_python
from vp_keras.starter import classifying, looking, modelling, restoring, sizing
from vp_keras.starter.draft import Draft, asking

# Short contexts, so that a forecast needs few frames.
WINDOWS = {"pictures": (5, 10), "physical": (3, 6)}
ENOUGH_CLIPS = 4
DARKEST = 0.25  # Floats that stay below this are not pictures.
WIDEST = [-1e37, 1e37]
PATHS = (("data", "lookup"), ("train", "from_run"))


def draft_recipe(path: Path, overrides: Iterable[str], model: str | None) -> Draft:
    if not path.exists():
        raise UserError(f"{path} does not exist. Give a video, an array file or a folder.")
    draft, limits = Draft(_given(overrides)), sizing.budget()
    draft.data["path"] = path
    with asking(), progress("reading the data"):
        kind = draft.data.get("type") or looking.published_set(path)
        if parent := draft.values["train"].get("from_run"):
            modelling.inherit_model(draft, parent)
        else:
            name = draft.values["model"].get("type") or model
            name = name or modelling.DEFAULT_MODELS[_likely_task(path, kind, draft)]
            modelling.choose_model(draft, name, limits)
        limits = limits.for_frames(draft.start.get("data", {}).get("size"))
        if kind and looking.task_of(kind) == draft.task:
            draft.choose("data.type", kind, "recognised by its layout")
        OPENERS[draft.task](path, draft, limits)
    sizing.choose_schedule(draft, limits)
    return draft


def _likely_task(path: Path, kind: str | None, draft: Draft) -> Task:
    if kind:
        return looking.task_of(kind)
    if "degraded" in draft.data:
        return "restoration"
    return "classification" if classifying.has_classes(path, draft) else "prediction"


def _given(overrides: Iterable[str]) -> dict[str, Any]:
    sections: dict[str, Any] = {section: {} for section in ("data", "model", "train", "eval")}
    values = sources.overridden(from_python(sections, "command line", Path()), overrides).plain()
    if wrong := [key for key in values if key not in sections or not isinstance(values[key], dict)]:
        raise UserError(f"{wrong[0]}: set options of {', '.join(sections)}, as in data.axes=THW.")
    for section, option in PATHS:
        if isinstance(value := values[section].get(option), str):
            values[section][option] = Path(value).expanduser()
    return values


def _open_sequences(path: Path, draft: Draft, limits: sizing.Budget) -> None:
    suggested = draft.start.get("data", {}).get("type", "videos")
    if draft.data.get("type", suggested) in looking.FAMILIES:
        _open_own(path, draft, limits)
        return
    draft.choose("data.type", suggested, "the kind of data that this model needs")
    _open_described(draft, limits)


OPENERS = {
    "prediction": _open_sequences,
    "restoration": restoring.open_pairs,
    "classification": classifying.open_classes,
}


def _open_described(draft: Draft, limits: sizing.Budget) -> None:
    """Opens a data set that knows how its files are read."""
    dataset: Dataset = draft.dataset()
    if not isinstance(dataset, SequenceDataset):
        draft.findings.append(f"This is the {draft.data['type']} data set, with its own splits.")
    if looking.task_of(draft.data["type"]) == "prediction":
        start = draft.start.get("data", {})
        usual = start if start.get("type") == draft.data["type"] else {}
        context, horizon = (
            usual.get("context", dataset.context),
            usual.get("horizon", dataset.horizon),
        )
        draft.choose("data.context", context, "frames that the model is given")
        draft.choose("data.horizon", horizon, "frames that it predicts")
    if (
        "size" in components.options(type(dataset))
        and (data := draft.dataset().describe()).pictures
    ):
        size = sizing.shrunk(data.frame_shape[:2], limits.side)
        draft.choose("data.size", size, f"[height, width], sized for {limits.machine}")
    draft.splits = draft.dataset().open()


def _open_own(path: Path, draft: Draft, limits: sizing.Budget) -> None:
    if "type" in draft.data:
        draft.dataset()  # Checks what was typed, before anything relies on it.
    sizes, physical = looking.look(path, draft)
    if sizes:
        height, width = smallest = min(sizes, key=math.prod)
        draft.findings.append(
            f"Frames are {height}×{width}" + " and larger" * (len(sizes) > 1) + "."
        )
        # Arrays and physical values keep their grid. Training then takes parts of it.
        shrink = not physical and draft.data["type"] != "arrays"
        size = sizing.shrunk(smallest, limits.side) if shrink else list(smallest)
        if sizes != {tuple(size)}:
            draft.choose("data.size", size, f"[height, width], sized for {limits.machine}")
    found = _find(draft, physical)
    frames = sum(map(len, found.sequences))
    draft.findings.append(f"Frames: {frames:,}. Sequences: {len(found.sequences):,}.")
    _choose_window(draft, found)


def _find(draft: Draft, physical: bool) -> Found:
    """Reads the data, and declares a range if it needs one and has none."""
    dataset: SequenceDataset = draft.dataset()
    if not isinstance(dataset, NumericDataset) or dataset.range:
        return dataset.find()
    if not physical and dataset.sources()[0].dtype.kind != "f":
        return dataset.find()
    # Dry pixels become the range's least value, so they have no say in what that is.
    unbounded: dict[str, Any] = {"range": WIDEST}
    if "dry" in dataset.declared and "floor" not in dataset.declared:
        marks = dataset.declared.get("no_data", []) + dataset.declared["dry"]
        unbounded |= {"no_data": marks}
    if not physical and "channels" in draft.data:
        unbounded |= {"channels": None}
    low, high = draft.dataset(**unbounded).find().extremes
    if physical or low < 0 or not DARKEST < high <= 1:
        reason = f"found: {low:g} to {high:g}. Forecasts are clipped to it"
        draft.choose("data.range", _rounded_out(low, high), reason)
    return draft.dataset().find()


def _rounded_out(low: float, high: float) -> list[float]:
    if low >= 0 and 200 < high <= 255:
        return [0, 255]
    step = 10.0 ** math.floor(math.log10((high - low or abs(high) or 1) / 2))
    least = math.floor(low / step)
    ends = (float(f"{n * step:.12g}") for n in (least, max(least + 1, math.ceil(high / step))))
    return [int(end) if end.is_integer() and abs(end) < 1e15 else end for end in ends]


def _choose_window(draft: Draft, found: Found) -> None:
    """Takes the usual window, or the longest that leaves a few clips to train on."""
    context, horizon = WINDOWS["pictures" if found.description.pictures else "physical"]
    suggested = draft.start.get("data", {})
    context, horizon = suggested.get("context", context), suggested.get("horizon", horizon)
    usual = window = {"context": context, "horizon": horizon}
    fitting: list[tuple[dict[str, int], Splits]] = []
    while True:
        dataset = draft.dataset(**window | draft.data)
        lengths = {"context": dataset.context, "horizon": dataset.horizon}
        data = dataclasses.replace(found.description, **lengths)
        try:
            splits = dataset.split(found.sequences, data, *found.notes)
        except TooFewFrames:
            if context + horizon == 2 and not fitting:
                raise
        else:
            fitting.append((window, splits))
            # One frame shows no motion, so that is for when nothing else fits.
            if len(splits.train) >= ENOUGH_CLIPS or context + horizon <= 3:
                break
        if horizon > context or (horizon > 1 and context == 2):
            horizon -= 1
        else:
            context -= 1
        window = {"context": context, "horizon": horizon}
    window, draft.splits = fitting[-1]
    shortened = "" if window == usual else "; shortened to fit the data"
    draft.choose("data.context", window["context"], "frames that the model is given")
    draft.choose("data.horizon", window["horizon"], f"frames that it predicts{shortened}")
