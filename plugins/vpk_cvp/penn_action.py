"""Penn Action (Zhang et al., 2013), with the 13 joints as entities."""

import zlib
from pathlib import Path
from typing import Any

import numpy as np

from vp_keras.data import Dataset, Splits, resized
from vp_keras.description import Description
from vp_keras.errors import OptionError, UserError, suggestion
from vp_keras.extras import import_extra
from vp_keras.files import fingerprint
from vp_keras.typing import Count, FrameCount, Side
from vpk_cvp.clips import Video, picture, published_splits, rgb_frames

JOINTS = 13
MARGIN = 35  # Pixels around a video's joints.
GYM = "bench_press", "clean_and_jerk", "pullup", "pushup", "situp", "squat"


class PennAction(Dataset):
    """The folder `Penn_Action`, with `frames` and `labels`. It needs the extra `penn`.

    Each video is cut to the square around all its joints. A joint that is not marked, or lies
    outside the picture, is NaN in that frame. A held-out clip is the start of a video.

    Args:
        path: That folder.
        actions: Those to keep. Default: the six of the gym.
        every: Takes one frame in this many.
        size: `[height, width]` to resize to.
        context: Frames that the model is given.
        horizon: Frames that it predicts.
    """

    def __init__(
        self,
        path: Path | None = None,
        actions: tuple[str, ...] = GYM,
        every: Count = 4,
        size: tuple[Side, Side] = (224, 224),
        context: FrameCount = 1,
        horizon: FrameCount = 7,
    ) -> None:
        super().__init__(path, context, horizon)
        self.actions, self.every, self.size = tuple(actions), every, size

    @classmethod
    def recognises(cls, path: Path) -> bool:
        return (path / "labels/0001.mat").is_file() and (path / "frames/0001").is_dir()

    def describe(self) -> Description:
        return rgb_frames(self.size, JOINTS, context=self.context, horizon=self.horizon)

    def open(self) -> Splits:
        root = self.existing_path("the Penn_Action folder")
        if not (files := sorted(root.glob("labels/[!.]*.mat"))):
            raise OptionError("path", f"{root} has no labels/*.mat. Give the Penn_Action folder.")
        parts: dict[bool, list[Video]] = {True: [], False: []}
        seen = set()
        for file in files:
            action, trains, joints = _labels(file)
            seen.add(action)
            if action in self.actions and np.isfinite(joints).any():
                parts[trains].append(self._video(file, root / "frames" / file.stem, joints))
        if absent := sorted(set(self.actions) - seen):
            hint = suggestion(absent[0], seen) or f" There are: {', '.join(sorted(seen))}."
            raise OptionError("actions", f"No video shows {absent[0]!r}.{hint}")
        return published_splits(self.describe(), parts[True], parts[False], self.every, True)

    def _video(self, labels: Path, folder: Path, joints: np.ndarray) -> Video:
        if not (last := folder / f"{len(joints):06d}.jpg").is_file():
            raise UserError(f"{last} does not exist, but {labels} has {len(joints)} frames.")
        low, high = np.nanmin(joints, (0, 1)), np.nanmax(joints, (0, 1))
        side = int(np.ceil((high - low).max())) + 2 * MARGIN
        left, top = corner = np.rint((low + high - side) / 2).astype(int)

        def read(step: int) -> np.ndarray:
            whole = picture(folder / f"{step + 1:06d}.jpg")
            part = whole[max(top, 0) : top + side, max(left, 0) : left + side]
            square, (y, x) = np.zeros((side, side, 3), "float32"), (max(-top, 0), max(-left, 0))
            square[y : y + part.shape[0], x : x + part.shape[1]] = part
            return resized(square, self.size)

        return Video(fingerprint(labels), ((joints - corner) / side).astype("float32"), read)


def _labels(file: Path) -> tuple[str, bool, np.ndarray]:
    """Returns the action, whether it trains, and the joints `(T, 13, 2)` in pixels."""
    matlab: Any = import_extra("scipy.io.matlab", "penn")
    try:
        saved = matlab.loadmat(file, squeeze_me=True)
        joints = np.stack([saved[axis].reshape(-1, JOINTS) for axis in "xy"], -1).astype("float64")
        height, width = saved["dimensions"][:2]
        action, trains = str(saved["action"]), int(saved["train"]) == 1
    except (
        *(matlab.MatReadError, NotImplementedError, OSError, zlib.error),
        *(AttributeError, IndexError, KeyError, TypeError, ValueError),
    ) as error:
        raise UserError(f"{file} does not hold Penn Action's labels: {error!r}.") from error
    inside = ((joints >= 0) & (joints <= (width, height))).all(-1)
    # Unmarked joints are stored near the corner. MATLAB's pixel 1 has its middle at 0.5.
    joints[~inside | (joints.sum(-1) <= 3)] = np.nan
    return action, trains, joints - 0.5
