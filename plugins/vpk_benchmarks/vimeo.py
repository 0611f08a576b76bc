"""Vimeo-90K's septuplets (Xue et al., 2019), compressed as NL-ConvLSTM's were."""

import functools
import re
from pathlib import Path
from typing import Any

from vp_keras.data import Compressing, Footage, Pair, Span, Splits, as_frame, read_frame
from vp_keras.errors import OptionError, UserError
from vp_keras.files import digest
from vpk_benchmarks.benchmark import Benchmark
from vpk_benchmarks.large import FrameFiles

FRAMES = 7
SCORED = 3  # The fourth.
LISTS = {"train": "sep_trainlist.txt", "test": "sep_testlist.txt"}
VALIDATION_EVERY = 20


class Vimeo90K(Compressing, Benchmark):
    """The folder with `sequences/`, `sep_trainlist.txt` and `sep_testlist.txt`.

    Each septuplet is compressed whole when it is first used, and only its fourth frame is scored.
    Every twentieth numbered folder of the training list validates.
    """

    signs = ("sep_trainlist.txt",)

    def open(self) -> Splits:
        root = self.existing_path("the folder of Vimeo-90K's septuplets")
        parts = {split: self._names(root / name) for split, name in LISTS.items()}
        # The septuplets of one folder are often shots of one video.
        folders = sorted({name.partition("/")[0] for name in parts["train"]})
        held = set(folders[:0:-VALIDATION_EVERY])
        parts["validation"] = [name for name in parts["train"] if name.partition("/")[0] in held]
        parts["train"] = [name for name in parts["train"] if name.partition("/")[0] not in held]

        def cut(split: str, names: list[str]) -> Any:
            return self.clips([self._pair(root / "sequences", name) for name in names])

        rule = "Only the fourth frame of each septuplet is scored."
        return self.divided(self.describe(), parts, cut, self.note, rule)

    def _names(self, file: Path) -> list[str]:
        if not file.is_file():
            raise OptionError("path", f"{file.parent} has no {file.name}.")
        names = file.read_text("utf-8-sig", "replace").split()
        for name in names:
            if not re.fullmatch(r"\d+/\d+", name):
                raise UserError(f"{file} lists {name!r}, which is not a name like 00001/0001.")
            if not (file.parent / "sequences" / name).is_dir():
                raise UserError(f"{file} lists {name}, which is not in {file.parent}/sequences.")
        return names

    def _pair(self, folder: Path, name: str) -> Pair:
        span = Span(digest(("vimeo90k", name)), 0, FRAMES)
        return Pair(name, span, functools.partial(self._copies, folder, name), SCORED)

    def _copies(self, folder: Path, name: str) -> Any:
        files = FrameFiles(name, [(n, f"{folder}/{name}/im{n}.png") for n in range(1, FRAMES + 1)])

        @functools.cache
        def frames() -> list[Any]:
            return [as_frame(read_frame(Path(file)).as_picture(3)) for file in files.files]

        return self.compressed(Footage(f"{folder}/{name}", files.version, lambda: iter(frames())))
