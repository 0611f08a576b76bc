"""The ConvLSTM predictor as a Keras user would write it, from Keras's own layers."""

import vp_keras  # noqa: F401 (sets the allocator)

# isort: split
import keras
import tensorflow as tf

from benchmarks.speed import clock
from benchmarks.speed.work import Work


class Stack(keras.Model):
    """Maps the context to estimates of frames 1 .. context + horizon - 1."""

    def __init__(self, filters, kernel, channels, horizon, depth=4, patch=4):
        super().__init__()
        self.horizon, self.patch = horizon, patch
        options = {"use_bias": False, "return_sequences": True, "return_state": True}
        options["recurrent_initializer"] = "glorot_uniform"  # Orthogonal ones take long to draw.
        self.stack = [
            keras.layers.ConvLSTM2D(filters, kernel, padding="same", **options)
            for _ in range(depth)
        ]
        self.head = keras.layers.Dense(patch * patch * channels, use_bias=False)

    def call(self, frames):
        x, states = each_frame(tf.nn.space_to_depth, frames, self.patch), []
        for layer in self.stack:
            x, *state = layer(x)
            states.append(state)
        estimates = tf.unstack(self.head(x), axis=1)
        for _ in range(self.horizon - 1):
            x = estimates[-1]
            for i, layer in enumerate(self.stack):
                x, states[i] = layer.cell(x, states[i])
            estimates.append(self.head(x))
        return each_frame(tf.nn.depth_to_space, tf.stack(estimates, axis=1), self.patch)


def each_frame(function, video, *arguments):
    frames = function(tf.reshape(video, (-1, *video.shape[2:])), *arguments)
    return tf.reshape(frames, (*video.shape[:2], *frames.shape[1:]))


def timed(fields, xla):
    work = Work(**fields)
    model = Stack(work.filters, work.kernel, work.channels, work.horizon)
    shape = work.batch, work.context + work.horizon, work.height, work.width, work.channels
    clip, optimizer = tf.random.uniform(shape), keras.optimizers.Adam(1e-4)
    model(clip[:1, :1])  # Makes the weights.
    optimizer.build(model.trainable_weights)

    def infer(clip):
        return model(clip[:, : work.context])[:, -work.horizon :]

    def train(clip):
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(tf.square(model(clip[:, : work.context]) - clip[:, 1:]))
        optimizer.apply(tape.gradient(loss, model.trainable_weights), model.trainable_weights)
        return loss

    step = tf.function(train if work.mode == "train" else infer, jit_compile=xla, autograph=False)
    return clock.timed(lambda: step(clip).numpy())
