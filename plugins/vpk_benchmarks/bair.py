"""BAIR robot pushing (Ebert et al., 2017)."""

import dataclasses
import struct
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from vp_keras.data import Clips, Span, Splits, listing
from vp_keras.description import Description, Field, Layout
from vp_keras.encoding import brightness
from vp_keras.errors import OptionError, UserError
from vp_keras.typing import Batch, FrameCount
from vpk_benchmarks.benchmark import Benchmark
from vpk_benchmarks.large import sampled_fingerprint

FRAMES = 30
SHAPE = (64, 64, 3)
VALIDATION_FILE = "traj_256_to_511.tfrecords"
ROBOT_FIELDS = {"actions": Field((None, 4), "known"), "states": Field((None, 3), "observed")}
ROBOT_KEYS = {"actions": "action", "states": "endeffector_pos"}
# A record is its length (8 bytes), a checksum (4), the data, and another checksum (4).
HEADER, FOOTER = struct.Struct("<Q4x"), 4


class Record(NamedTuple):
    file: Path
    offset: int
    size: int
    span: Span


class BAIR(Benchmark):
    """`softmotion30_44k`: the folders `train` and `test` of TFRecords, 30 frames a trajectory.

    `traj_256_to_511` validates. A held-out clip is the start of a trajectory.

    Args:
        actions: Whether clips have `actions`, of which the `i`th leads from frame `i` to the next,
            and `states`, the gripper's position.
        view: The camera. Papers use `aux1`.
        context: Frames that the model is given.
        horizon: Frames that it predicts. SAVP trains on 10 and is scored on 28.
    """

    signs = ("train/traj_*_to_*.tfrecords", "softmotion30_44k/train/traj_*_to_*.tfrecords")

    def __init__(
        self,
        actions: bool = True,
        view: Literal["aux1", "main"] = "aux1",
        context: FrameCount = 2,
        horizon: FrameCount = 10,
        **kwargs: Any,
    ) -> None:
        super().__init__(context=context, horizon=horizon, **kwargs)
        if self.length > FRAMES:
            raise OptionError("horizon", f"With `context`, it must fit in {FRAMES} frames.")
        self.robot_fields = ROBOT_FIELDS if actions else {}
        self.view = view

    def describe(self) -> Description:
        data = self.description(SHAPE, layout=Layout(size=SHAPE[:2]))
        return dataclasses.replace(data, fields=data.fields | self.robot_fields)

    def open(self) -> Splits:
        folder = self.existing_path("the softmotion30_44k folder")
        parts: dict[str, list[Record]] = {"train": [], "validation": [], "test": []}
        for file in listing(folder, {".tfrecords"}):
            if (split := file.parent.name) in ("train", "test"):
                validates = (split, file.name) == ("train", VALIDATION_FILE)
                parts["validation" if validates else split] += _index(file)
        given = "given to models that take them" if self.robot_fields else "not given"
        return self.divided(
            self.describe(),
            parts,
            lambda split, records: Trajectories(self, records, every_start=split == "train"),
            f"BAIR trajectories found: {sum(map(len, parts.values())):,}.",
            f"Actions and states are {given}.",
        )


class Trajectories(Clips):
    """Clips that are each parsed from one record, read at its offset."""

    def __init__(self, options: BAIR, records: list[Record], every_start: bool) -> None:
        self.options, self.records = options, records
        self.spans = [record.span for record in records]
        self.starts = FRAMES - options.length + 1 if every_start else 1
        self[0]  # So that records of another kind are refused before training.

    def __len__(self) -> int:
        return len(self.records) * self.starts

    def __getitem__(self, index: int) -> Batch:
        import tensorflow as tf
        from google.protobuf.message import DecodeError

        record, start = self.records[index // self.starts], index % self.starts
        steps, view = range(start, start + self.options.length), self.options.view
        with record.file.open("rb") as file:
            file.seek(record.offset)
            raw = file.read(record.size)
        try:
            stored = tf.train.Example.FromString(raw).features.feature
            images = [stored[f"{i}/image_{view}/encoded"].bytes_list.value[0] for i in steps]
            frames = [np.frombuffer(image, "uint8").reshape(SHAPE) for image in images]
            clip = {"frames": brightness(np.stack(frames))}
            for name, field in self.options.robot_fields.items():
                rows = [stored[f"{i}/{ROBOT_KEYS[name]}"].float_list.value[:] for i in steps]
                clip[name] = np.array(rows, "float32").reshape(len(steps), *field.shape[1:])
        except (DecodeError, IndexError, ValueError) as error:
            raise UserError(
                f"{record.file} has no BAIR trajectory at byte {record.offset}: {FRAMES} raw "
                f"64×64×3 images as `<i>/image_{view}/encoded`, with `<i>/action` and "
                "`<i>/endeffector_pos`."
            ) from error
        return clip


def _index(path: Path) -> list[Record]:
    source, end, place = sampled_fingerprint(path), path.stat().st_size, 0
    records: list[Record] = []
    with path.open("rb", buffering=0) as file:
        while place + HEADER.size <= end:
            file.seek(place)
            (size,), first = HEADER.unpack(file.read(HEADER.size)), FRAMES * len(records)
            span = Span(source, first, first + FRAMES)
            records.append(Record(path, place + HEADER.size, size, span))
            place += HEADER.size + size + FOOTER
    if place != end or not records:
        raise UserError(f"{path} is empty, cut short or not a TFRecord file. Repair or remove it.")
    return records
