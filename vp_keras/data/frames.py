"""The `frames` data set."""

import dataclasses
from typing import Any, Literal

from vp_keras.data import image_files
from vp_keras.data.from_frames import frame_source, joined, series_of
from vp_keras.data.locations import chosen
from vp_keras.data.numeric import NumericDataset, in_time_order
from vp_keras.data.stored import Stored
from vp_keras.errors import OptionError


class Frames(NumericDataset):
    """A folder with a file for each frame, or folders of such folders.

    The files are PNG, JPEG, GIF, BMP, WebP, TIFF, PGM (gzipped or not), or arrays in HDF5,
    NetCDF-4 or `.npy`. They are ordered by the time or the number in their names, and no clip
    spans a missing one. With a `range`, a palette image gives its indices, not its colours.

    Args:
        channels: 3 turns pictures into RGB, 1 into grey. Default: as stored, without alpha.
        key: The array to read, in files that hold several.
        time_format: How names give the UTC time, such as `%Y%m%d%H%M`. Usual forms need none.
        pattern: Reads only the files whose names match, such as `*_dbz.png`.
    """

    def __init__(
        self,
        channels: Literal[1, 3] | None = None,
        key: str | None = None,
        time_format: str | None = None,
        pattern: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.pictures = not (self.range or self.declared)
        if channels and not self.pictures:
            raise OptionError("channels", "It is for pictures. Other data keeps its channels.")
        self.channels = channels
        self.layout = dataclasses.replace(
            self.layout, key=key, time_format=time_format, pattern=pattern, per_frame=True
        )

    def sources(self) -> list[Stored]:
        path = self.existing_path("a folder of frames")
        files = chosen(path, image_files.SUFFIXES, self.layout.pattern)
        every = series_of(files, self.layout.time_format)
        every = every if self.names else joined(every)  # Each folder may be held out by its name.
        key = self.layout.key
        return in_time_order([frame_source(s, self.pictures, self.channels, key) for s in every])
