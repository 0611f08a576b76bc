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
) -> tf.data.Dataset:
    """Returns endless batches. Each is a function of the seed and its step, so a run can resume.

    Beside the data's fields, `id` numbers the clips in the order that training sees them.
    """
    transforms, described = augment or [], [data]
    for transform in transforms:
        described.append(transform.check(described[-1]))

    def read(ids: np.ndarray) -> list[np.ndarray]:
        batch = stack(clips.draw(int(number), seed) for number in ids)
        return [batch[name] for name in data.fields]

    def load(step: Tensor) -> Batch:
        ids = step * batch_size + tf.range(batch_size, dtype=tf.int64)
        values = tf.numpy_function(read, [ids], [field.dtype for field in data.fields.values()])
        batch = {"id": ids} | {
            name: tf.ensure_shape(value, data.batch_shape(name, batch_size))
            for name, value in zip(data.fields, tf.nest.flatten(values), strict=True)
        }
        for index, transform in enumerate(transforms):
            noise = Noise(ids).fold(seed).fold(f"transform {index}")
            batch = transform(batch, described[index], noise)
        return batch

    steps = tf.data.Dataset.counter(first_step)
    return steps.map(tf.autograph.experimental.do_not_convert(load)).prefetch(2)
