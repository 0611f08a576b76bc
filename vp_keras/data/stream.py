"""Training batches through tf.data."""

import numpy as np
import tensorflow as tf

from vp_keras.backend import Noise
from vp_keras.data.dataset import Clips, stack
from vp_keras.data.transforms import Transform
from vp_keras.description import Description
from vp_keras.typing import Batch, Tensor


def training_batches(
    clips: Clips,
    data: Description,
    batch_size: int,
    seed: int,
    first_step: int = 0,
    augment: list[Transform] | None = None,
    places: np.ndarray | None = None,
) -> tf.data.Dataset:
    """Returns endless batches. Each is a function of the seed and its step, so a run can resume.

    Beside the data's fields, `id` numbers the clips in the order that training sees them.
    With `places`, each step gives a batch for each of its rows: the clips at those places among
    the step's `batch_size`.
    """
    rows = np.arange(batch_size)[None] if places is None else places
    transforms, described = augment or [], [data]
    for transform in transforms:
        described.append(transform.check(described[-1]))

    def read(ids: np.ndarray) -> list[np.ndarray]:
        batch = stack(clips.draw(int(number), seed) for number in ids)
        return [batch[name] for name in data.fields]

    def load(count: Tensor) -> Batch:
        ids = count // len(rows) * batch_size + tf.constant(rows, tf.int64)[count % len(rows)]
        values = tf.numpy_function(read, [ids], [field.dtype for field in data.fields.values()])
        batch = {"id": ids} | {
            name: tf.ensure_shape(value, data.batch_shape(name, rows.shape[1]))
            for name, value in zip(data.fields, tf.nest.flatten(values), strict=True)
        }
        for index, transform in enumerate(transforms):
            noise = Noise(ids).fold(seed).fold(f"transform {index}")
            batch = transform(batch, described[index], noise)
        return batch

    counts = tf.data.Dataset.counter(first_step * len(rows))
    return counts.map(tf.autograph.experimental.do_not_convert(load)).prefetch(2 * len(rows))
