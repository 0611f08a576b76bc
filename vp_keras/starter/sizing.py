"""Choosing a model and a schedule that this machine gets through in minutes."""

import math
import os
from typing import Any, NamedTuple

from vp_keras import backend, components, registry
from vp_keras.description import Description
from vp_keras.models import InUnits
from vp_keras.recipes import Recipe
from vp_keras.runs.folder import RunFolder
from vp_keras.starter.draft import Draft

DEFAULT_MODEL = "mim"
SMALLEST_FOR_SSIM = 11
PASSES = 60  # Over the training clips, after which a small set has little more to teach.


class Budget(NamedTuple):
    machine: str
    side: int
    filters: int
    batch_size: int
    steps: int


def budget() -> Budget:
    if not backend.on_cpu():
        return Budget("a GPU", side=128, filters=64, batch_size=8, steps=10_000)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    if (cores or 1) >= 8:
        return Budget(f"{cores} CPU cores", side=96, filters=32, batch_size=4, steps=2000)
    return Budget(f"{cores} CPU cores", side=64, filters=16, batch_size=4, steps=1000)


def shrunk(size: tuple[int, int], side: int) -> list[int]:
    """Returns `size`, or one of its proportions with about `side` squared pixels."""
    scale = side / math.sqrt(size[0] * size[1])
    return list(size) if scale > 0.8 else [max(4, 4 * round(n * scale / 4)) for n in size]


def choose_model(draft: Draft, name: str | None, limits: Budget) -> None:
    given = draft.values.setdefault("model", {})
    if parent := draft.values.get("train", {}).get("from_run"):
        RunFolder(parent).description()
        for option, value in Recipe(RunFolder(parent).recipe).tree.plain()["model"].items():
            draft.choose(f"model.{option}", value, "as in train.from_run" * (option == "type"))
        return
    draft.choose("model.type", name or DEFAULT_MODEL, "`vpk ls models` lists the others")
    known = components.options(registry.load("models", given["type"]))
    tiny = _tiny(draft, "model")
    if "filters" in known and not isinstance(tiny.get("filters"), list):
        draft.choose("model.filters", limits.filters, f"sized for {limits.machine}")
    if "residual" in known:
        draft.choose("model.residual", True, "learns the change, so it starts as persistence")
    if "cell" in known:
        cell = {"type": "convlstm", "filters": limits.filters, "kernel_size": 3}
        draft.choose("model.cell", cell, "`vpk ls cells` lists the others")
    for option, value in tiny.items():
        draft.choose(f"model.{option}", value)


def _tiny(draft: Draft, section: str) -> dict[str, Any]:
    """A section of the model's `tiny` recipe, if it has one."""
    name = f"{draft.values['model']['type']}/tiny"
    return Recipe(name).tree.plain().get(section, {}) if name in registry.names("recipes") else {}


def choose_schedule(draft: Draft, limits: Budget) -> None:
    data, clips = draft.splits.description, len(draft.splits.train)
    height, width, _ = data.frame_shape
    if height * width > 16 * limits.side**2:  # Things cross a fine grid in few frames.
        limits = limits._replace(side=2 * limits.side, steps=limits.steps // 2)
    crops = max(1, height * width // limits.side**2)
    steps = min(limits.steps, 100 * math.ceil(PASSES * clips * crops / limits.batch_size / 100))
    draft.choose("train.steps", steps, f"a few minutes on {limits.machine}; raise it to go on")
    draft.choose("train.batch_size", limits.batch_size)
    large = shrunk((height, width), limits.side) != [height, width]
    parts, _ = Recipe({"data": draft.data, "model": draft.values["model"]}).build()
    model = InUnits(parts.model, data).model
    adversarial = len(model.groups()) > 1  # A discriminator is built for whole frames.
    if large and not model.fixes_frame_size and not adversarial:
        crop = {"type": "crop", "size": [limits.side] * 2}
        draft.choose("train.augment", [crop], "trains on parts; forecasts are of whole frames")
    tuning = draft.values["train"].get("from_run")
    rate = {"type": "one_cycle", "peak": 5e-4 if tuning else 3e-3, "warmup": 0.1}
    optimizer = draft.values["train"].get("optimizer", {})
    if (model.stochastic or adversarial) and not tuning:
        draft.findings.append(
            "This model starts from nothing, not from persistence, at the least size that works. "
            "Widen it and train longer for good forecasts."
        )
        if isinstance(optimizer, dict) and "type" not in optimizer:
            usual = _tiny(draft, "train").get("optimizer", {})
            optimizer = {k: v for k, v in usual.items() if k.startswith("beta")} | optimizer
    if isinstance(optimizer, dict) and "type" not in optimizer:
        if isinstance(given := optimizer.get("learning_rate", {}), dict) and "type" not in given:
            optimizer = optimizer | {"learning_rate": rate | given}
        draft.values["train"]["optimizer"] = {"type": "adam"} | optimizer
    draft.choose("train.checkpoint_every", max(50, steps // 5), "and validates")
    if not model.stochastic:  # One sample's error would pick the weights that blur most.
        draft.choose("train.validate_first", True, "keeps the start if no step improves on it")
    draft.choose("train.validation_clips", max(4, 64 // crops))
    draft.choose("eval.metrics", _metrics(data))
    draft.choose("eval.batch_size", max(1, 16 // crops))


def _metrics(data: Description) -> list[Any]:
    if (data.units or "").lower() == "dbz":
        return ["mse", "mae", {"type": "csi", "thresholds": [20, 30, 40]}]
    if not data.pictures:
        return ["mse", "mae"]
    return ["mse", "mae", "psnr"] + ["ssim"] * (min(data.frame_shape[:2]) >= SMALLEST_FOR_SSIM)
