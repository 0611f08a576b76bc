"""The `arrays` data set."""

import dataclasses
from typing import Any, Literal

from vp_keras.data import array_files
from vp_keras.data.from_arrays import array_sources, checked_axes
from vp_keras.data.locations import chosen, kind
from vp_keras.data.numeric import NumericDataset, in_time_order
from vp_keras.data.stored import Stored


class Arrays(NumericDataset):
    """A `.npy`, `.npz`, HDF5, NetCDF-4 or TIFF file, or a folder of them, read clip by clip.

    Args:
        axes: The order of the axes, such as `NTCHW` or `THW`: N sequences, T time, H height,
            W width, C channels. N and C may be absent. It is needed unless the file tells.
        key: The array to read, in a file that holds several. With `*`, as in `*/dbz`, all that
            match.
        time_key: The array of the frames' times. Default: `time` beside the frames, if it exists.
            `false` ignores that.
        pattern: Reads only the files whose names match, such as `*.nc`.
    """

    def __init__(
        self,
        axes: str | None = None,
        key: str | None = None,
        time_key: str | Literal[False] | None = None,
        pattern: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.layout = dataclasses.replace(
            self.layout, axes=checked_axes(axes), key=key, time_key=time_key, pattern=pattern
        )

    def sources(self) -> list[Stored]:
        path = self.existing_path("an array file or a folder of them")
        files = chosen(path, array_files.SUFFIXES, self.layout.pattern)
        netcdf = kind(files[0]) in array_files.NETCDF_SUFFIXES
        self._plain = not (netcdf or self.declared)
        sources = [source for file in files for source in array_sources(file, self.layout)]
        return sources if self._plain and not self.layout.time_key else in_time_order(sources)

    def heeds(self, source: Stored) -> bool:
        # In plain HDF5 no standard says that attributes such as `offset` must be applied.
        return not (self._plain and source.stated)
