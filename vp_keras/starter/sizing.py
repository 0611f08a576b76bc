"""Choosing a schedule that this machine gets through in minutes."""

import math
import os
from typing import Any, NamedTuple

from vp_keras import backend
from vp_keras.description import Description
from vp_keras.models import InUnits
from vp_keras.models.in_units import require_same_task
from vp_keras.recipes import Recipe
from vp_keras.starter.draft import Draft

SMALL_SIDE = 64
SMALLEST_FOR_SSIM = 11
PASSES = 60  # Over the training clips, after which a small set has little more to teach.


class Budget(NamedTuple):
    machine: str
    side: int
    filters: int
    batch_size: int
    steps: int

    def for_frames(self, size: list[int] | None) -> "Budget":
        """Allows for a model that suits frames of `size` on the smallest machine."""
        if not size:
            return self
        return self._replace(side=round(self.side * math.sqrt(math.prod(size)) / SMALL_SIDE))


def budget() -> Budget:
    if not backend.on_cpu():
        return Budget("a GPU", side=128, filters=64, batch_size=8, steps=10_000)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    if (cores or 1) >= 8:
        return Budget(f"{cores} CPU cores", side=96, filters=32, batch_size=4, steps=2000)
    machine = "1 CPU core" if cores == 1 else f"{cores} CPU cores"
    return Budget(machine, side=SMALL_SIDE, filters=16, batch_size=4, steps=1000)


def shrunk(size: tuple[int, int], side: int) -> list[int]:
    """Returns `size`, or one of its proportions with about `side` squared pixels."""
    scale = side / math.sqrt(size[0] * size[1])
    return list(size) if scale > 0.8 else [max(4, 4 * round(n * scale / 4)) for n in size]


def choose_schedule(draft: Draft, limits: Budget) -> None:
    data, clips = draft.splits.description, len(draft.splits.train)
    model = Recipe({"data": draft.data, "model": draft.values["model"]}).build()[0].model
    require_same_task(model, data)
    for section in ("train", "eval"):
        for option, value in draft.start.get(section, {}).items():
            if option != "optimizer":
                draft.choose(f"{section}.{option}", value)

    height, width, _ = data.frame_shape
    if height * width > 16 * limits.side**2:  # Things cross a fine grid in few frames.
        limits = limits._replace(side=2 * limits.side, steps=limits.steps // 2)
    crops = max(1, height * width // limits.side**2)
    steps = min(limits.steps, 100 * math.ceil(PASSES * clips * crops / limits.batch_size / 100))
    if data.task == "classification":  # Each pass cuts other clips from the videos.
        steps = max(steps, limits.steps // 2)
    draft.choose("train.steps", steps, f"a few minutes on {limits.machine}; raise it to go on")
    draft.choose("train.batch_size", limits.batch_size)
    if data.task == "prediction" and shrunk((height, width), limits.side) != [height, width]:
        InUnits(model, data)  # Only a built model has its groups.
        # A second group, such as a discriminator, is built for whole frames.
        if not model.fixes_frame_size and len(model.groups()) == 1:
            crop = {"type": "crop", "size": [limits.side] * 2}
            draft.choose("train.augment", [crop], "trains on parts; forecasts are of whole frames")
            _drop_frame_norms(draft)
    _choose_optimizer(draft)
    draft.choose("train.checkpoint_every", max(50, steps // 5), "and validates")
    # One sample's error would pick the weights that blur most. An untrained classifier guesses.
    if not model.stochastic and data.task != "classification":
        draft.choose("train.validate_first", True, "keeps the start if no step improves on it")
    draft.choose("train.validation_clips", max(4, 64 // crops))
    if data.task == "prediction":
        draft.choose("eval.metrics", _metrics(data))
    draft.choose("eval.batch_size", max(1, 16 // crops))


def _drop_frame_norms(draft: Draft) -> None:
    """Takes them out of a start recipe: a part of a frame has other statistics than the whole."""

    def dropped(option: str, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: dropped(key, inner) for key, inner in value.items()}
        return "none" if (option, value) == ("norm", "channel") else value

    for option, value in draft.start.get("model", {}).items():
        if f"model.{option}" in draft.reasons:  # Otherwise the user chose it.
            draft.values["model"][option] = dropped(option, value)


def _choose_optimizer(draft: Draft) -> None:
    """Fills in whatever the user left out, unless they named another optimiser or schedule."""
    train = draft.values["train"]
    given = train.get("optimizer", {})
    if not isinstance(given, dict) or "type" in given:
        return
    rate = {"type": "one_cycle", "peak": 5e-4 if train.get("from_run") else 3e-3, "warmup": 0.1}
    suggested = draft.start.get("train", {}).get("optimizer", {})
    suggested = suggested if isinstance(suggested, dict) else {"type": suggested}
    usual: dict[str, Any] = {"type": "adam", "learning_rate": rate} | suggested
    if isinstance(change := given.get("learning_rate"), dict) and "type" not in change:
        base = usual["learning_rate"] if isinstance(usual["learning_rate"], dict) else rate
        given = given | {"learning_rate": base | change}
    train["optimizer"] = usual | given


def _metrics(data: Description) -> list[Any]:
    if (data.units or "").lower() == "dbz":
        return ["mse", "mae", {"type": "csi", "thresholds": [20, 30, 40]}]
    if not data.pictures:
        return ["mse", "mae"]
    return ["mse", "mae", "psnr"] + ["ssim"] * (min(data.frame_shape[:2]) >= SMALLEST_FOR_SSIM)
