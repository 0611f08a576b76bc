"""Choosing a model, from what its own package says of it."""

from pathlib import Path
from typing import Any

from vp_keras import components, registry
from vp_keras.description import Task
from vp_keras.recipes import sources
from vp_keras.runs.folder import RunFolder
from vp_keras.starter.draft import Draft
from vp_keras.starter.sizing import Budget

DEFAULT_MODELS: dict[Task, str] = {
    "prediction": "convlstm",  # See docs/comparison.md.
    "restoration": "nl_convlstm",
    "classification": "cpnet",
}


def inherit_model(draft: Draft, parent: Path) -> None:
    """Takes the model of the run that is to be fine-tuned."""
    RunFolder(parent).description()
    recipe = sources.read(str(RunFolder(parent).recipe), Path()).plain()
    for option, value in recipe["model"].items():
        draft.choose(f"model.{option}", value, "as in train.from_run" * (option == "type"))


def choose_model(draft: Draft, name: str, limits: Budget) -> None:
    """Follows `<name>/start`, which is written for users' data, or else adapts `<name>/tiny`."""
    draft.choose("model.type", name, "`vpk ls models` lists the others")
    name, packaged = draft.values["model"]["type"], registry.names("recipes")
    known = components.options(registry.load("models", name))
    found = next((each for each in (f"{name}/start", f"{name}/tiny") if each in packaged), None)
    recipe = sources.read(found, Path()).plain() if found else {}
    if found == f"{name}/start":
        draft.start = recipe
    else:
        _size_for_machine(draft, known, recipe.get("model", {}), limits)
        # The rest of a tiny recipe suits only its own data.
        if isinstance(optimizer := recipe.get("train", {}).get("optimizer"), dict):
            kept = {key: value for key, value in optimizer.items() if key != "learning_rate"}
            draft.start = {"train": {"optimizer": kept}}
    for option, value in recipe.get("model", {}).items():
        draft.choose(f"model.{option}", value)
    if draft.task == "prediction" and not _is_residual(draft.values["model"]):
        draft.findings.append(
            "This model starts from nothing, not from persistence, and is small. "
            "Widen it and train longer for good forecasts."
        )


def _size_for_machine(
    draft: Draft, known: dict[str, components.Option], tiny: dict[str, Any], limits: Budget
) -> None:
    """Sets the options of the framework's stacks of cells, in any model that has them."""
    if "filters" in known and isinstance(tiny.get("filters", known["filters"].default), int):
        draft.choose("model.filters", limits.filters, f"sized for {limits.machine}")
    if "residual" in known:
        draft.choose("model.residual", True, "learns the change, so it starts as persistence")
    if "cell" in known and "cell" not in tiny:
        cell = {"type": "convlstm", "filters": limits.filters, "kernel_size": 3}
        draft.choose("model.cell", cell, "`vpk ls cells` lists the others")


def _is_residual(model: dict[str, Any]) -> bool:
    inner = (value for value in model.values() if isinstance(value, dict))
    return bool(model.get("residual")) or any(map(_is_residual, inner))
