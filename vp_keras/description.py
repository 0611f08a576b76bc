"""What a data set says about itself. It travels with the run."""

import dataclasses
from typing import Any, Literal

import numpy as np

from vp_keras.encoding import Encoding, brightness
from vp_keras.typing import Batch

Role = Literal["observed", "known", "target", "scoring"]
Task = Literal["prediction", "restoration", "classification"]


@dataclasses.dataclass(frozen=True)
class Field:
    """One named tensor of a batch.

    Args:
        shape: Without the batch axis. A leading None stands for the clip's time axis.
        role: When a model may see it. `observed`: its context steps at inference, and its
            future steps as training targets. `known`: always, whole (actions, a graph).
            `target`: only in training (a label). `scoring`: never.
    """

    shape: tuple[int | None, ...]
    role: Role
    dtype: str = "float32"

    @property
    def is_input(self) -> bool:
        return self.role in ("observed", "known")


@dataclasses.dataclass(frozen=True)
class Layout:
    """How frames were found in the training files, so that a forecast's input is read alike.

    Each is the data set's option of the same name, but for `per_frame`: a file holds one frame.
    """

    axes: str | None = None
    key: str | None = None
    time_key: str | Literal[False] | None = None
    time_format: str | None = None
    pattern: str | None = None
    size: tuple[int, int] | None = None
    raw_size: tuple[int, int] | None = None
    raw_bits: int = 8
    per_frame: bool = False

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> "Layout":
        sizes: dict[str, Any] = {k: tuple(v) for k, v in saved.items() if isinstance(v, list)}
        return cls(**saved | sizes)


@dataclasses.dataclass(frozen=True)
class Description:
    """The fields, lengths and units of a data set's clips.

    Args:
        fields: Always includes `frames`, shaped `(None, H, W, C)`.
        context: Frames that inference is given.
        horizon: Frames that follow them in a clip. 0 unless the task is prediction.
        range: Least and greatest value, in the data's units.
        pictures: Whether stored integers are brightness, which decodes to [0, 1]. Other data is
            physical: `encoding` decodes it, and its frames are NaN where there is no data.
        time_step: Seconds between frames, where known.
        units: Of physical data, such as `dBZ`.
        encoding: How physical data is stored.
        layout: How the files are read.
        stored_as: The training files' type, such as `uint16`, where it is known.
        stated: The packing and units that the training files gave. A file that gives others is
            decoded by its own. None: what files state is not used.
        bounds: Each channel's least and greatest value in the training clips of physical data.
        task: Clips for restoration also hold `clean` frames, and those for classification a
            `label`. `frames` is always what the model is given.
        classes: The name of each label.
        mirrored: Each class's label once left and right are swapped, where that is known.
    """

    fields: dict[str, Field]
    context: int
    horizon: int
    range: tuple[float, float] = (0.0, 1.0)
    pictures: bool = True
    time_step: float | None = None
    units: str | None = None
    encoding: Encoding = dataclasses.field(default_factory=Encoding)
    layout: Layout = dataclasses.field(default_factory=Layout)
    stored_as: str | None = None
    stated: dict[str, Any] | None = None
    bounds: tuple[tuple[float, float], ...] = ()
    task: Task = "prediction"
    classes: tuple[str, ...] = ()
    mirrored: tuple[int, ...] | None = None

    @classmethod
    def of_frames(cls, shape: tuple[int, ...], **facts: Any) -> "Description":
        """Describes clips that hold only frames, each `(H, W, C)`."""
        return cls({"frames": Field((None, *shape), "observed")}, **facts)

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> "Description":
        fields = {
            name: Field(**field | {"shape": tuple(field["shape"])})
            for name, field in saved["fields"].items()
        }
        facts: dict[str, Any] = saved | {
            "fields": fields,
            "range": tuple(saved["range"]),
            "encoding": Encoding.from_json(saved.get("encoding", {})),
            "layout": Layout.from_json(saved.get("layout", {})),
            "bounds": tuple(map(tuple, saved.get("bounds", ()))),
            "classes": tuple(saved.get("classes", ())),
            "mirrored": tuple(saved.get("mirrored") or ()) or None,
        }
        return cls(**facts)

    @property
    def frame_shape(self) -> tuple[Any, ...]:
        return self.fields["frames"].shape[1:]

    @property
    def scale(self) -> tuple[np.ndarray, np.ndarray]:
        """The values that a model sees as 0 and as 1, each float32 `(C,)` or `(1,)`."""
        low, high = np.array(self.bounds or [self.range], "float32").T
        return low, high

    @property
    def shown_range(self) -> tuple[Any, Any]:
        """The values that pictures show as black and white. Physical channels have their own."""
        own = self.frame_shape[-1] not in (1, 3)
        return self.scale if own else self.range

    def decode(self, stored: np.ndarray) -> np.ndarray:
        """Maps the numbers in a file to float32 in the data's units."""
        return brightness(stored) if self.pictures else self.encoding.decode(stored)

    def batch_shape(self, name: str, clips: int | None) -> tuple[Any, ...]:
        """The shape of a field in a batch of whole clips."""
        length = self.context + self.horizon
        return (clips, *(length if size is None else size for size in self.fields[name].shape))

    def random_batch(self, clips: int, seed: int) -> Batch:
        """Returns whole clips of uniform noise over the range."""
        random = np.random.default_rng(seed)
        return {
            name: random.uniform(*self.range, self.batch_shape(name, clips)).astype(field.dtype)
            for name, field in self.fields.items()
        }

    def inputs(self, batch: Batch) -> Batch:
        """Returns the part of a batch of whole clips that inference may see."""
        return {
            name: batch[name][:, : self.context] if field.role == "observed" else batch[name]
            for name, field in self.fields.items()
            if field.is_input
        }
