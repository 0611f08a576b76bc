"""What TensorBoard shows."""

import io
import textwrap
from collections.abc import Mapping
from pathlib import Path

import tensorflow as tf
from PIL import Image
from tensorboard.plugins.image import metadata


class Board:
    """Writes TensorBoard runs: `train`, `validation`, and `persistence` on the same charts."""

    def __init__(self, folder: Path) -> None:
        self.writers = {
            name: tf.summary.create_file_writer(str(folder / name))
            for name in ("train", "validation", "persistence")
        }

    def recipe(self, text: str, step: int) -> None:
        with self.writers["train"].as_default(step):
            tf.summary.text("recipe", textwrap.indent(text, "    "))  # A Markdown code block.

    def scalars(self, run: str, values: Mapping[str, float | None], step: int) -> None:
        with self.writers[run].as_default(step):
            for name, value in values.items():
                if value is not None:
                    tf.summary.scalar(name, value)

    def animation(self, tag: str, gif: bytes, step: int) -> None:
        # `tf.summary.image` encodes only PNG, but TensorBoard serves whatever bytes it finds.
        width, height = (str(side).encode() for side in Image.open(io.BytesIO(gif)).size)
        with self.writers["validation"].as_default(step):
            about = metadata.create_summary_metadata(tag, None)
            tf.summary.write(tag, tf.constant([width, height, gif]), metadata=about)

    def flush(self) -> None:
        for writer in self.writers.values():
            writer.flush()

    def close(self) -> None:
        for writer in self.writers.values():
            writer.close()
