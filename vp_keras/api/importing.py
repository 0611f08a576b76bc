"""Making a run from another program's checkpoint."""

import os
from pathlib import Path

from vp_keras import registry
from vp_keras.api.loading import load
from vp_keras.api.run import Run
from vp_keras.errors import UserError
from vp_keras.files import fingerprint, replacing, write_json
from vp_keras.models import InUnits
from vp_keras.recipes import Recipe
from vp_keras.recipes.assembly import from_overrides
from vp_keras.runs.folder import RunFolder

RECIPE_KEYS = ("data.", "train.", "eval.")


def import_run(
    importer: str,
    checkpoint: str | os.PathLike[str],
    *overrides: str,
    config: str | os.PathLike[str] | None = None,
    output: str | os.PathLike[str],
) -> Run:
    """Writes a run that holds a checkpoint's weights, and opens it.

    Args:
        importer: A name from `vpk ls importers`.
        checkpoint: The other program's file.
        overrides: The importer's options, and keys of the run's `data`, `train` and `eval`.
        config: The other program's settings, if the checkpoint lacks them.
        output: The run folder, which must be new or empty.

    Returns:
        The run. The `notes` in the JSON file `run.folder.origin` say what was found and assumed.
    """
    target, source = Path(output), Path(checkpoint)
    if target.exists() and (target.is_file() or any(target.iterdir())):
        raise UserError(f"{target} exists. Choose a new folder with -o.")
    for override in overrides:
        if "=" not in override:
            raise UserError(f"{override!r} is not KEY=VALUE. See `vpk show {importer}`.")
    options = [f"{importer}.{each}" for each in overrides if not each.startswith(RECIPE_KEYS)]
    reader = from_overrides(registry.load("importers", importer), importer, importer, options)
    found = reader.read(source, None if config is None else Path(config))

    # As overrides, so that data of another type starts from them too.
    lengths = [f"data.context={found.data.context}", f"data.horizon={found.data.horizon}"]
    changes = [each for each in overrides if each.startswith(RECIPE_KEYS)]
    parts, resolved = Recipe(found.recipe, lengths + changes).build()
    if (parts.data.context, parts.data.horizon) != (found.data.context, found.data.horizon):
        raise UserError(
            f"The checkpoint's settings give the lengths. See `vpk show {importer}` to change them."
        )
    model = InUnits(parts.model, found.data)
    found.fill(model.model)

    origin = {"importer": importer, "file": source.name, "fingerprint": fingerprint(source)}
    with replacing(target.resolve()) as draft:
        folder = RunFolder(draft)
        folder.create(resolved, found.data, {"train": [], "validation": []})
        folder.save_weights(model)
        write_json(folder.origin, origin | {"notes": found.notes})
    return load(target)
