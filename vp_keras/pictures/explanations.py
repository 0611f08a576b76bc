"""The folder that `vpk explain` writes."""

import re
from pathlib import Path

import numpy as np

from vp_keras.errors import UserError
from vp_keras.files import replacing, write_json
from vp_keras.pictures.maps import Maps


def check_target(folder: Path) -> None:
    """Refuses a place that `write` could not use, before the work of making its content."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir()) or folder.samefile(".")):
        raise UserError(f"{folder} is in use. Name a new or empty folder.")


def write(folder: Path, clips: list[dict[str, Maps]], batched: bool) -> None:
    """Writes each clip's pictures. A batch has a folder for each clip."""
    with replacing(folder) as draft:
        for number, pictures in enumerate(clips, start=1):
            _write_clip(draft / f"{number:05}" if batched else draft, pictures)


def arrays(pictures: dict[str, Maps]) -> dict[str, np.ndarray]:
    """Returns `context`, `prediction` and the values of each picture."""
    one = next(iter(pictures.values()))
    frames = {"context": one.clip[: one.context], "prediction": one.prediction}
    return frames | {name: maps.values for name, maps in pictures.items()}


def _write_clip(folder: Path, pictures: dict[str, Maps]) -> None:
    folder.mkdir(parents=True)
    stems: dict[str, str] = {}
    for name, values in arrays(pictures).items():
        stem = re.sub(r"[^\w-]", "_", name)
        while stem.lower() in map(str.lower, stems.values()):
            stem += "_"
        stems[name] = stem
        np.save(folder / f"{stem}.npy", values)
    about = {}
    for name, maps in pictures.items():
        (folder / f"{stems[name]}.gif").write_bytes(maps.gif())
        (folder / f"{stems[name]}.png").write_bytes(maps.png())
        about[name] = {
            "file": stems[name],
            "caption": maps.caption,
            "style": maps.style,
            "labels": maps.labels,
            "first_frame": maps.first,
            "scale": [maps.scale.low, maps.scale.high],
        }
    write_json(folder / "pictures.json", about)
