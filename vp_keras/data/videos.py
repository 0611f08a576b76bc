"""The `videos` data set."""

from typing import Any, Literal

from vp_keras.data import video_files
from vp_keras.data.dataset import Splits
from vp_keras.data.locations import listing
from vp_keras.data.sequences import SequenceDataset
from vp_keras.description import Description
from vp_keras.errors import OptionError
from vp_keras.typing import Side


class Videos(SequenceDataset):
    """A video file, or a folder of them at any depth. Each file is one sequence.

    Args:
        size: `[height, width]` to resize to. Default: the files' own, which must then agree.
        channels: 3 for RGB, 1 for grey.
    """

    def __init__(
        self, size: tuple[Side, Side] | None = None, channels: Literal[1, 3] = 3, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.size = size
        self.channels = channels

    def describe(self) -> Description:
        return self._description((*self.size, self.channels)) if self.size else super().describe()

    def open(self) -> Splits:
        files = listing(self.existing_path("a video or a folder of videos"), video_files.SUFFIXES)
        videos = video_files.decoded(files, self.size, self.channels)
        shape = videos[0].frame_shape
        for file, (_, other) in zip(files, videos, strict=True):
            if other != shape:
                raise OptionError(
                    "size",
                    f"{files[0]} is {shape[0]}×{shape[1]}, but {file} is {other[0]}×{other[1]}. "
                    "Set a size to resize them to.",
                )
        steps = sorted(step for file in files if (step := video_files.time_step(file)))
        notes = []
        if steps and steps[-1] > 1.05 * steps[0]:
            notes.append(f"Frame rates differ: {1 / steps[-1]:.3g} to {1 / steps[0]:.3g} a second.")
        description = self._description(shape, steps[len(steps) // 2] if steps else None)
        return self.split([video.sequence for video in videos], description, *notes)

    def _description(self, shape: tuple[int, ...], time_step: float | None = None) -> Description:
        return Description.of_frames(
            shape, context=self.context, horizon=self.horizon, time_step=time_step
        )
