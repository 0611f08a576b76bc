"""Writing a forecast in the format that its name asks for."""

from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import tifffile
from PIL import Image

from vp_keras.description import Description
from vp_keras.errors import UserError
from vp_keras.files import replacing
from vp_keras.pictures.ensembles import animation, mean_and_spread
from vp_keras.pictures.sheets import Range, gif, to_bytes, to_image
from vp_keras.times import UNIX, utc
from vp_keras.typing import Batch

SUFFIXES = (".mp4", ".gif", ".npy", ".h5")
DEFAULT_TIME_STEP = 0.1
LONGEST_TIME_STEP = 2.0  # Slower series, such as radar, play as a time lapse.
TIME_LAPSE_STEP = 0.25


def check_target(path: Path, suffixes: tuple[str, ...] = SUFFIXES) -> None:
    """Refuses a name that `write` could not use, before the work of making its content."""
    if path.is_dir():
        if path.suffix.lower() in suffixes or any(path.iterdir()) or path.samefile("."):
            raise UserError(f"{path} is a folder that is in use. Name a file or a new folder.")
    elif path.suffix.lower() not in suffixes and (path.suffix or path.exists()):
        raise UserError(f"Cannot write {path}. Name a {', '.join(suffixes)} file or a new folder.")


def write(
    path: Path,
    frames: np.ndarray,
    data: Description,
    times: np.ndarray | None,
    extras: Batch | None = None,
) -> None:
    """Writes `(T, H, W, C)` or `(B, T, H, W, C)`. In pictures, a batch's clips go side by side.

    Args:
        times: The Unix seconds that the frames are for, `(T,)` or `(B, T)`.
        extras: Other outputs, such as `centres`. Only HDF5 has room for them.
    """
    suffix = path.suffix.lower()
    with replacing(path) as draft:
        if suffix in (".npy", ".h5"):
            _write_array(draft, frames, data, times, extras)
        elif suffix in SUFFIXES:
            _write_movie(draft, map(to_image, _pixels(frames, data.shown_range)), data)
        else:
            _write_folder(draft, frames, data, times, data.shown_range)


def write_samples(
    path: Path,
    samples: np.ndarray,
    first_seed: int,
    data: Description,
    times: np.ndarray | None,
    extras: Batch | None = None,
) -> None:
    """As `write`, with a first axis of samples. Pictures and folders add their mean and spread."""
    suffix, seeds = path.suffix.lower(), range(first_seed, first_seed + len(samples))
    with replacing(path) as draft:
        if suffix in (".npy", ".h5"):
            _write_array(draft, samples, data, times, extras, seeds)
        elif suffix in SUFFIXES:
            clips = samples if samples.ndim == 6 else samples[:, None]
            _write_movie(draft, animation(clips, first_seed, data), data)
        else:
            draft.mkdir()
            low, high = data.shown_range
            for seed, sample in zip(seeds, samples, strict=True):
                _write_folder(draft / f"seed-{seed:05}", sample, data, times, (low, high))
            mean, spread = mean_and_spread(samples)
            _write_folder(draft / "mean", mean, data, times, (low, high))
            # Within the range, no standard deviation can pass half of it.
            _write_folder(draft / "spread", spread, data, times, (0, (high - low) / 2))


def _pixels(frames: np.ndarray, value_range: Range) -> np.ndarray:
    pixels = to_bytes(frames, value_range)
    return np.concatenate(pixels, axis=2) if pixels.ndim == 5 else pixels


def _write_folder(
    folder: Path, frames: np.ndarray, data: Description, times: Any, value_range: Range
) -> None:
    if not data.pictures:
        _write_tiffs(folder, frames, times)
        return
    folder.mkdir()
    for number, frame in enumerate(_pixels(frames, value_range), start=1):
        to_image(frame).save(folder / f"{number:05}.png")


def _write_movie(path: Path, images: Iterable[Image.Image], data: Description) -> None:
    time_step = data.time_step or DEFAULT_TIME_STEP
    time_step = time_step if time_step <= LONGEST_TIME_STEP else TIME_LAPSE_STEP
    if path.suffix.lower() == ".gif":
        path.write_bytes(gif(images, time_step))
    else:
        _write_mp4(path, images, time_step)


def _write_array(
    path: Path,
    frames: np.ndarray,
    data: Description,
    times: Any,
    extras: Batch | None,
    seeds: range | None = None,
) -> None:
    if path.suffix.lower() == ".npy":
        with path.open("wb") as file:
            np.save(file, frames)
        return
    with h5py.File(path, "w") as file:
        file.update(extras or {})
        prediction = file.create_dataset("prediction", data=frames)
        labels = ["sample", "time", "y", "x", "channel"][bool(seeds) - frames.ndim :]
        if seeds:
            labels.insert(0, "member")
            prediction.attrs["seeds"] = np.array(seeds, "int32")
        for dimension, label in zip(prediction.dims, labels, strict=True):
            dimension.label = label
        if data.units:
            prediction.attrs["units"] = data.units
        if times is not None:
            file.create_dataset("time", data=times).attrs["units"] = UNIX


def _write_tiffs(folder: Path, frames: np.ndarray, times: Any) -> None:
    """Writes float32 frames named by their time or number, with a folder for each clip."""
    folder.mkdir()
    for index, item in enumerate(frames):
        name = f"{index + 1:05}"
        if frames.ndim == 5:
            _write_tiffs(folder / name, item, None if times is None else times[index])
            continue
        if times is not None and np.all(times % 1 == 0):
            name = f"{utc(times[index]):%Y%m%dT%H%M%SZ}"
        planes = "contig" if item.shape[-1] > 1 else None
        pixels = item if planes else item[..., 0]
        tifffile.imwrite(
            folder / f"{name}.tif", pixels, photometric="minisblack", planarconfig=planes
        )


def _write_mp4(path: Path, images: Iterable[Image.Image], time_step: float) -> None:
    import av

    with av.open(str(path.absolute()), "w", format="mp4") as container:
        rate = Fraction(1 / time_step).limit_denominator(1001)
        stream = container.add_stream("libx264", rate, options={"crf": "12"})
        for number, image in enumerate(images):
            if not number:
                stream.width, stream.height = image.size
                # 4:2:0 plays everywhere, but has no odd sizes.
                stream.pix_fmt = "yuv444p" if image.height % 2 or image.width % 2 else "yuv420p"
            rgb = np.asarray(image.convert("RGB"))
            container.mux(stream.encode(av.VideoFrame.from_ndarray(rgb, "rgb24")))
        container.mux(stream.encode())
