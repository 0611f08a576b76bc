"""What TensorBoard shows."""

import io
import textwrap
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from PIL import Image
from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.plugins.image import metadata
from tensorboard.plugins.scalar.summary_v2 import scalar_pb
from tensorboard.plugins.text.summary_v2 import text_pb
from tensorboard.summary.writer.record_writer import RecordWriter
from tensorboard.util.tensor_util import make_tensor_proto


class Board:
    """Writes TensorBoard runs: `train`, `validation`, and the baseline on the same charts.

    `tf.summary` cannot mark a restart, and holds events back that a kill would then lose.

    Args:
        folder: Holds a folder for each run.
        first_step: TensorBoard drops what earlier processes logged from this step on.
        baseline: Its name.
    """

    def __init__(self, folder: Path, first_step: int, baseline: str) -> None:
        name = f"events.out.tfevents.{time.time():.6f}"
        self.files = {run: folder / run / name for run in ("train", "validation", baseline)}
        for run, file in self.files.items():
            file.parent.mkdir(parents=True, exist_ok=True)
            self._write(run, 0, file_version="brain.Event:2")
            self._write(run, first_step, session_log=SessionLog(status=SessionLog.START))

    def recipe(self, text: str, step: int) -> None:
        code_block = textwrap.indent(text, "    ")
        self._write("train", step, summary=text_pb("recipe", code_block))

    def scalars(self, run: str, values: Mapping[str, float | None], step: int) -> None:
        for name, value in values.items():
            if value is not None:
                self._write(run, step, summary=scalar_pb(name, value))

    def animation(self, tag: str, gif: bytes, step: int, caption: str | None = None) -> None:
        # Image summaries are meant to be PNG, but TensorBoard serves whatever bytes it finds.
        width, height = (str(side).encode() for side in Image.open(io.BytesIO(gif)).size)
        about = metadata.create_summary_metadata(tag, caption)
        tensor = make_tensor_proto([width, height, gif])
        value = Summary.Value(tag=tag, metadata=about, tensor=tensor)
        self._write("validation", step, summary=Summary(value=[value]))

    def _write(self, run: str, step: int, **content: Any) -> None:
        event = Event(wall_time=time.time(), step=step, **content)
        with self.files[run].open("ab") as file:
            RecordWriter(file).write(event.SerializeToString())
