"""A trained restorer."""

import collections
import functools
import logging
import math
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from vp_keras.api import restored_files
from vp_keras.api.restored_files import Restored
from vp_keras.api.run import MAX_OUTPUT_BYTES, Run, Source
from vp_keras.data.inputs import Context
from vp_keras.data.reels import Reel, Shot, reels_of
from vp_keras.data.video_copy import CONTAINERS, VideoOptions
from vp_keras.description import Description
from vp_keras.errors import OptionError, UserError
from vp_keras.evaluation.tiled import TiledRestorer
from vp_keras.pictures import outputs
from vp_keras.progress import progress
from vp_keras.recipes.assembly import from_overrides

MAX_EXPLAINED_SIDE = 320


class RestorerRun(Run):
    """Restores every frame of a video, at the video's own size."""

    def predict(self, frames: Source, *overrides: str, clip: bool = True) -> np.ndarray:
        """Returns float32 `(T, H, W, C)`, or `(B, T, H, W, C)` for an array of that rank.

        Args:
            frames: An array of floats on [0, 1] or of integers, a file, or a folder of pictures.
                An array keeps its channels: a luma model changes only the luma of RGB. Videos and
                pictures come back upright, with the run's channels.
            overrides: How to read a file, such as `data.raw_size=[240,416]`.
            clip: Whether to keep the result within the data's range.
        """
        reels, batched, _ = self._open(frames, overrides)
        leading = len(reels), reels[0].length
        if 4 * math.prod((*leading, *reels[0].size, self.data.frame_shape[-1])) > MAX_OUTPUT_BYTES:
            raise UserError("The result would be over 4 GiB. `predict_to` writes it to a file.")
        result = np.empty(0)
        for place, frame in zip(np.ndindex(leading), self._arrays(reels, clip), strict=True):
            result = result if result.size else np.empty((*leading, *frame.shape), "float32")
            result[place] = frame
        return result if batched else result[0]

    def predict_to(
        self,
        source: Source,
        overrides: Sequence[str] = (),
        output: str | os.PathLike[str] | None = None,
        *,
        clip: bool = True,
    ) -> str:
        """Restores into a file or a new folder, in memory that does not grow with the length.

        Args:
            overrides: As for `predict`, and `output.qp` and `output.codec` for a video.
        """
        if output is None:
            raise UserError("Name the output with -o, such as -o restored.mp4.")
        target = Path(output)
        outputs.check_target(target, restored_files.SUFFIXES)
        self.check_output(source, target)
        encoding = [each for each in overrides if each.startswith("output.")]
        options = from_overrides(VideoOptions, "An output", "output", encoding)
        if encoding and target.suffix.lower() not in CONTAINERS:
            raise UserError(f"{encoding[0]} is for {', '.join(CONTAINERS)} files.")
        reels, batched, data = self._open(source, [o for o in overrides if o not in encoding])
        if target.suffix.lower() in restored_files.ARRAYS:
            leading = (len(reels),) * batched + (reels[0].length,)
            restored_files.write_arrays(target, self._arrays(reels, clip), leading)
        elif len(reels) > 1:
            raise UserError(f"The input holds {len(reels):,} clips. Write a .npy or .h5 file.")
        else:
            frames = self._restored(reels, clip)
            restored_files.write_pictures(target, reels[0], frames, data, options)
        return str(target)

    def read(self, source: Source, *overrides: str) -> Context:
        """Returns what `explain` looks at: the last `context` frames, cut down if large."""
        reels, batched, _ = self._open(source, overrides)
        most, clips = MAX_EXPLAINED_SIDE, []
        if max(reels[0].size) > most:
            logging.getLogger(__name__).warning("Only the middle %d×%d is read.", most, most)
        middle = tuple(slice(n := max(0, side - most) // 2, n + most) for side in reels[0].size)
        for reel in reels:
            shots = reel.shots(max(0, reel.length - self.data.context))
            frames = (shot.given(self.data.frame_shape[-1])[middle] for shot in shots)
            clips.append(np.stack([reel.upright(frame).copy() for frame in frames]))
        return Context(np.stack(clips) if batched else clips[0])

    @functools.cached_property
    def _restorer(self) -> TiledRestorer:
        return TiledRestorer(self.model)

    def _open(
        self, source: Source, overrides: Sequence[str]
    ) -> tuple[list[Reel], bool, Description]:
        with self._input_options(overrides) as options:
            if options.facts["context"]:
                raise OptionError("context", "A restorer reads as many frames as its model needs.")
            # What picked out the training files says nothing of an input.
            options.layout["pattern"] = options.layout["pattern"] or "*"
            data = options.applied_to(self.data)
            return *reels_of(source, data), data

    def _arrays(self, reels: list[Reel], clip: bool) -> Iterator[np.ndarray]:
        limits = self.data.range if clip else None
        return (frame.array(limits) for frame in self._restored(reels, clip))

    def _restored(self, reels: list[Reel], clip: bool) -> Iterator[Restored]:
        waiting: collections.deque[tuple[Shot, np.ndarray]] = collections.deque()

        def given(reel: Reel) -> Iterator[np.ndarray]:
            for shot in reel.shots(0):
                waiting.append((shot, shot.given(self.data.frame_shape[-1])))
                yield waiting[-1][1]

        with progress("restoring") as on_progress:
            for index, reel in enumerate(reels):
                for number, answer in enumerate(self._restorer(given(reel), clip), start=1):
                    yield Restored(reel, *waiting.popleft(), answer)
                    on_progress(index * reel.length + number, len(reels) * reel.length)
