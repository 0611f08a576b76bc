"""Whether a recipe and its data are those that a run was trained with."""

import collections
import logging
from collections.abc import Iterator
from typing import Any

from vp_keras.data import Clips, Dataset, Span, Splits
from vp_keras.errors import UserError
from vp_keras.recipes import Recipe
from vp_keras.runs.folder import RunFolder

# These can change between the parts of a run, as can the data's paths.
FREE_ON_RESUME = (
    "train.from_run",
    "train.steps",
    "train.checkpoint_every",
    "train.validate_every",
    "train.strategy",
    "train.batch_size",  # Only the product of these two is compared.
    "train.accumulate",
    "eval",
)
# These can differ between the machines that train a run, as can the data's paths.
FREE_ON_A_WORKER = ("train.from_run", "train.strategy", "eval")


def sources_of(splits: Splits) -> dict[str, Any]:
    """The spans of frames that shape the weights: by training, or by picking the best."""
    return {
        "train": [list(span) for span in splits.train.spans],
        "validation": [list(span) for span in splits.validation.spans],
    }


def all_seen(folder: RunFolder) -> dict[str, Any]:
    """The spans of a run, with those of the runs that it was fine-tuned from."""
    sources = folder.read_sources()
    inherited = sources.pop("inherited", {})
    return {split: spans + inherited.get(split, []) for split, spans in sources.items()}


def check_same_recipe(folder: RunFolder, resolved: dict[str, Any], data: Dataset) -> None:
    folder.description()
    _, stored = Recipe(folder.recipe).build()
    changes = list(_differences(stored, resolved, "", FREE_ON_RESUME + _paths(data)))
    there, here = (r["train"]["batch_size"] * r["train"]["accumulate"] for r in (stored, resolved))
    if there != here:
        changes.append(f"train.batch_size × train.accumulate is {there} there, and {here} here")
    if changes:
        lines = [f"{folder.path} belongs to another recipe. Choose another folder with -o."]
        raise UserError("\n  ".join(lines + changes[:8]))


def check_same_data(folder: RunFolder, splits: Splits) -> None:
    stored, encoding = folder.read_sources(), splits.description.encoding
    stored.pop("inherited", None)
    if stored != sources_of(splits) or folder.description().encoding != encoding:
        raise UserError(f"{folder.path} was trained on other data. Choose another folder with -o.")


def check_same_as_chief(chiefs: dict[str, Any], ours: dict[str, Any], data: Dataset) -> None:
    """Compares two workers' `recipe` and `sources`."""
    free = FREE_ON_A_WORKER + _paths(data)
    if changes := list(_differences(chiefs["recipe"], ours["recipe"], "", free)):
        lines = ["The chief has another recipe. Give every worker the same."]
        raise UserError("\n  ".join(lines + changes[:8]))
    if chiefs["sources"] != ours["sources"]:
        raise UserError("The chief has other data. Give every worker the same files.")


def check_unseen(folder: RunFolder, clips: Clips, split: str) -> None:
    """Refuses to score frames that the run was trained on, or that chose its weights."""
    if folder.origin.exists():
        logging.getLogger(__name__).warning(
            "%s was imported, so nothing checks that its weights have not seen the %s split.",
            folder.path,
            split,
        )
    seen = collections.defaultdict(list)
    for name, spans in all_seen(folder).items():
        for source, start, stop in spans if name != split else ():
            seen[source].append((name, Span(source, start, stop)))
    for span in clips.spans:
        for name, earlier in seen.get(span.source, ()):
            if span.overlaps(earlier):
                raise UserError(
                    f"The {split} split now has frames from the {name} split of {folder.path}, "
                    "so its scores would flatter. The files, the splits or the clip length are not "
                    "those of that training. Restore them, or point data.path at unseen data."
                )


def _paths(data: Dataset) -> tuple[str, ...]:
    """The options that say where the data is. It is recognised by its content instead."""
    return tuple(f"data.{name}" for name in data.places)


def _differences(stored: Any, given: Any, key: str, free: tuple[str, ...]) -> Iterator[str]:
    if key in free or stored == given:
        return
    if not (isinstance(stored, dict) and isinstance(given, dict)):
        yield f"{key} is {stored!r} there, and {given!r} here"
        return
    for name in stored if stored.get("type") == given.get("type") else ["type"]:
        yield from _differences(stored[name], given[name], f"{key}.{name}".lstrip("."), free)
