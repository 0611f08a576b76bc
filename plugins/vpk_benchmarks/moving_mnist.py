"""Moving MNIST (Srivastava et al., 2015), generated as OpenSTL generates it, and SM-MNIST."""

import dataclasses
import functools
import hashlib
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from annotated_types import Ge, Le

from vp_keras.data import ArrayFile, Clips, GeneratedClips, Sequence, Span, Splits, Windows
from vp_keras.description import Description, Layout
from vp_keras.errors import OptionError, UserError
from vp_keras.typing import MAX_FRAMES, Batch, ClipCount, Side
from vpk_benchmarks.benchmark import Benchmark
from vpk_benchmarks.digits import draw_digits, find_mnist, read_mnist, resized
from vpk_benchmarks.fixed_digits import FILES, fixed_clips

SPEED = 0.1  # Per frame, as a share of the room that a digit has to move in.
FASTEST = 4  # SM-MNIST's pixels per frame, along each axis.
EPOCH = 10_000


class GeneratedDigits(Benchmark):
    """Clips that are made on demand from pools of digits. No digit is in two splits.

    Args:
        size: `[height, width]` of the frame.
        digit_size: Side of a digit. Default: 7/16 of the frame's shorter side, so 28 in 64.
        digits_per_clip: They overlap without colliding.
        held_out_clips: Clips generated for validation, and again for the test.
    """

    drawn: bool

    def __init__(
        self,
        size: tuple[Side, Side] = (64, 64),
        digit_size: Side | None = None,
        digits_per_clip: Annotated[int, Ge(1), Le(1000)] = 2,
        held_out_clips: ClipCount = 1000,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.size = size
        self.digit_size = digit_size or self.default_digit_size()
        if self.digit_size >= min(size):
            raise OptionError("digit_size", f"It must be under the frame's side, {min(size)}.")
        self.digits_per_clip = digits_per_clip
        self.held_out_clips = held_out_clips

    def default_digit_size(self) -> int:
        return max(1, min(self.size) * 7 // 16)

    def generated(self, kind: type["DigitClips"]) -> Splits:
        if self.drawn:
            pools, note = [draw_digits(500)], "The digits are drawn, not MNIST's."
        else:
            folder = self.existing_path("a folder with MNIST's image files")
            files = [file for part in ("train", "t10k") if (file := find_mnist(folder, part))]
            if not files:
                raise OptionError("path", f"{folder} has no train- or t10k-images-idx3-ubyte.gz.")
            pools = [read_mnist(file) for file in files]
            note = f"The digits are from {' and '.join(file.name for file in files)}."

        # The last tenth is held out: once for the test if there is one file, then for validation.
        end = len(pools[0]) if len(pools) == 2 else len(pools[0]) * 9 // 10
        cut, held_out = end * 9 // 10, self.held_out_clips
        train = kind(self, pools[0], range(end if self.validate_on_test else cut), EPOCH, stream=0)
        validation = kind(self, pools[0], range(cut, end), held_out, stream=1)
        unseen = range(0 if len(pools) == 2 else end, len(pools[-1]))
        test = kind(self, pools[-1], unseen, held_out, stream=2)
        return Splits(self.describe(), train, validation, test, (note,))


class MovingMNIST(GeneratedDigits):
    """Digits that bounce inside the frame. Training clips are always new.

    `path` is a folder with `train-images-idx3-ubyte.gz`, `t10k-images-idx3-ubyte.gz` or both.
    No digit is in two splits. If the folder has `mnist_test_seq.npy`, that is the test set.
    A folder of PredRNN's `moving-mnist-train.npz`, `-valid` and `-test` gives their fixed clips.

    Args:
        digits: `mnist`, `predrnn` (its `.npz` files), `drawn` (needs no files), or `auto`: the
            first of these that `path` has, and `drawn` without a path.
        stochastic: SM-MNIST (Denton and Fergus, 2018): a wall gives a digit a new random
            velocity, and overlapping digits add up. Its test clips are always generated, and its
            digits are by default half of the frame's shorter side.
    """

    signs = ("train-images?idx3-ubyte*", "t10k-images?idx3-ubyte*", FILES["train"])

    def __init__(
        self,
        digits: Literal["auto", "mnist", "predrnn", "drawn"] = "auto",
        stochastic: bool = False,
        **kwargs: Any,
    ) -> None:
        self.stochastic = stochastic
        super().__init__(**kwargs)
        self.drawn = digits == "drawn" or (digits == "auto" and self.path is None)
        self.digits = digits
        if stochastic and digits == "predrnn":
            raise OptionError("stochastic", "PredRNN's clips are fixed. Use MNIST's image files.")

    def default_digit_size(self) -> int:
        return max(1, min(self.size) // 2) if self.stochastic else super().default_digit_size()

    def describe(self) -> Description:
        layout = Layout(axes="TCHW", key="input_raw_data") if self._fixed() else Layout()
        return self.description((*self.size, 1), layout=layout)

    def open(self) -> Splits:
        if not self._fixed():
            return self.declared(self._generated())
        folder = self.existing_path(f"a folder with {', '.join(FILES.values())}")
        parts = {split: fixed_clips(folder / name, self.size) for split, name in FILES.items()}
        note = "PredRNN's fixed clips. Scores do not compare with those on mnist_test_seq.npy."
        return self.divided(self.describe(), parts, self.windows(MAX_FRAMES), note)

    def _fixed(self) -> bool:
        if self.digits != "auto" or self.path is None or self.stochastic:
            return self.digits == "predrnn"
        images = find_mnist(self.path, "train") or find_mnist(self.path, "t10k")
        return not images and (self.path / FILES["train"]).exists()

    def _generated(self) -> Splits:
        splits = self.generated(BouncingDigits)
        standard = Path(self.path or "", "mnist_test_seq.npy")
        if self.drawn or self.stochastic or not standard.exists():
            return splits
        notes = *splits.notes, f"The test set is {standard.name}."
        return dataclasses.replace(splits, test=self._standard_test(standard), notes=notes)

    def _standard_test(self, path: Path) -> Clips:
        file = ArrayFile(path)
        source = file.fingerprint
        if file.shape[2:] != tuple(self.size) or file.dtype != np.uint8:
            raise UserError(
                f"{path} is {file.dtype} {file.shape}, but data.size needs uint8 "
                f"(frames, clips, {self.size[0]}, {self.size[1]})."
            )

        def read(clip: int, start: int, stop: int) -> np.ndarray:
            return file[start:stop, clip][..., None] / np.float32(255)

        frames = min(self.length, file.shape[0])
        sequences = [
            Sequence(str(path), Span(f"{source}:{clip}", 0, frames), functools.partial(read, clip))
            for clip in range(file.shape[1])
        ]
        return Windows("test", sequences, self.length, self.length)


class DigitClips(GeneratedClips):
    """Clips made on demand from one pool of digits, each a function of its index."""

    options: Any

    def __init__(
        self, options: GeneratedDigits, pool: np.ndarray, used: range, count: int, stream: int
    ) -> None:
        self.options = options
        # Drawn digits vary slightly with Pillow's version, which must not stop a run resuming.
        source = "drawn" if options.drawn else hashlib.sha256(pool.tobytes()).hexdigest()[:16]
        self.spans = [Span(source, used.start, used.stop)]
        self.digits = resized(pool[used.start : used.stop], options.digit_size)
        self.count = count
        self.stream = stream


class BouncingDigits(DigitClips):
    def draw(self, number: int, seed: int) -> Batch:
        options, side = self.options, self.options.digit_size
        random = np.random.default_rng([self.stream, seed, number])
        frames = np.zeros((options.context + options.horizon, *options.size), "uint8")
        room = np.array(options.size) - side
        for _ in range(options.digits_per_clip):
            digit = self.digits[random.integers(len(self.digits))]
            if options.stochastic:  # Its own stream, so that a longer clip begins alike.
                corners = scatter(random.spawn(1)[0], room, len(frames))
            else:
                path = bounce(random.random(2), random.uniform(0, 2 * np.pi), len(frames))
                corners = (path * room).astype(int)
            for frame, (top, left) in zip(frames, corners, strict=True):
                box = frame[top : top + side, left : left + side]
                if options.stochastic:
                    box += np.minimum(digit, 255 - box)
                else:
                    np.maximum(box, digit, out=box)
        return {"frames": frames[..., None] / np.float32(255)}


def bounce(position: np.ndarray, angle: float, steps: int, speed: float = SPEED) -> np.ndarray:
    """Returns `(steps, 2)` positions (y, x) in the unit square. A wall stops and reverses it."""
    path = np.empty((steps, 2))
    for axis, velocity in enumerate((speed * np.sin(angle), speed * np.cos(angle))):
        place, velocity = float(position[axis]), float(velocity)  # Faster than NumPy's.
        for step in range(steps):
            place += velocity
            if not 0 < place < 1:
                place, velocity = min(max(place, 0), 1), -velocity
            path[step, axis] = place
    return path


def scatter(random: np.random.Generator, room: np.ndarray, steps: int) -> np.ndarray:
    """Returns `(steps, 2)` corners (y, x) below `room`. A wall redraws the velocity."""
    path = np.empty((steps, 2), int)
    place, velocity = random.integers(room), random.integers(-FASTEST, FASTEST + 1, 2)
    for step in range(steps):
        for axis in range(2):
            if not 0 <= place[axis] < room[axis]:
                velocity = random.integers(-FASTEST, FASTEST + 1, 2)
                velocity[axis] = random.integers(1, FASTEST + 1) * (1 if place[axis] < 0 else -1)
        path[step] = np.clip(place, 0, room - 1)
        place = path[step] + velocity
    return path
