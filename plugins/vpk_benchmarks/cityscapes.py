"""The Cityscapes video snippets (Cordts et al., 2016)."""

import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

from vp_keras.data import Sequence, Splits
from vp_keras.description import Description, Layout
from vp_keras.errors import OptionError
from vp_keras.typing import FrameCount, Side
from vpk_benchmarks.benchmark import Benchmark
from vpk_benchmarks.large import FrameFiles, recordings

FRAME = r"(?P<name>[^/]+_\d+)_(?P<number>\d+)_leftImg8bit\.png"
SNIPPET = 30
ROOT = "leftImg8bit_sequence"


class Cityscapes(Benchmark):
    """`leftImg8bit_sequence`, with `train`, `val` and `test`: snippets of 30 frames.

    A held-out clip is the start of a snippet.

    Args:
        size: `[height, width]` to squash the frames to.
        test: The folder that is scored. With `val`, the last tenth of `train` validates.
        context: Frames that the model is given.
        horizon: Frames that it predicts.
    """

    # `leftImg8bit` has the same names, but only one frame of each snippet.
    signs = (f"{ROOT}/train", "train/*/*_000000_leftImg8bit.png")

    def __init__(
        self,
        size: tuple[Side, Side] = (128, 128),
        test: Literal["test", "val"] = "test",
        context: FrameCount = 2,
        horizon: FrameCount = 28,
        **kwargs: Any,
    ) -> None:
        super().__init__(context=context, horizon=horizon, **kwargs)
        if self.length > SNIPPET:
            raise OptionError("horizon", f"With `context`, it must fit in {SNIPPET} frames.")
        self.size = size
        self.test = test

    def describe(self) -> Description:
        return self.description((*self.size, 3), time_step=1 / 17, layout=Layout(size=self.size))

    def open(self) -> Splits:
        root = self.existing_path(f"the {ROOT} folder")
        root = root / ROOT if (root / ROOT).is_dir() else root
        folders = {"train": "train", "test": self.test}
        if self.test == "test":
            folders["validation"] = "val"
        parts = {split: list(self._snippets(root / name)) for split, name in folders.items()}
        if parts.get("validation") and not parts["test"]:
            raise OptionError("test", f"{root} has no test snippets. Set it to val.")
        found = ", ".join(f"{len(parts[split]):,} in {name}" for split, name in folders.items())
        notes = f"Cityscapes snippets found: {found}.", f"The test set is the {self.test} folder."
        return self.divided(self.describe(), parts, self.windows(SNIPPET), *notes)

    def _snippets(self, folder: Path) -> Iterator[Sequence]:
        # One sequence number can hold many snippets, with or without a gap between them.
        for name, files in recordings(folder, FRAME).items():
            for _, run in itertools.groupby(enumerate(files), lambda at: at[1][0] - at[0]):
                frames = [frame for _, frame in run]
                for start in range(0, len(frames), SNIPPET):
                    yield FrameFiles(name, frames[start : start + SNIPPET]).pictures(self.size)
