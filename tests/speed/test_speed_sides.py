"""The benchmark's sides do the work that their rows say."""

from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf

from benchmarks.speed import products, shapes
from benchmarks.speed.keras_side import Stack
from benchmarks.speed.work import Work
from vp_keras import backend
from vp_keras.recipes import Recipe


def test_the_keras_stack_makes_openstls_forecast():
    vector = np.load(Path(__file__).parents[1] / "golden" / "convlstm.npz")
    model = Stack(filters=8, kernel=3, channels=1, horizon=3, depth=3, patch=2)
    model(vector["input"][:1, :1])
    for i, layer in enumerate(model.stack):
        kernels = (vector[f"cell_list.{i}.conv_{part}.0.weight"] for part in "xh")
        layer.set_weights([kernel.transpose(2, 3, 1, 0) for kernel in kernels])
    model.head.set_weights([vector["conv_last.weight"][:, :, 0, 0].T])
    np.testing.assert_allclose(model(vector["input"])[:, -3:], vector["output"], atol=1e-5)


@pytest.mark.parametrize("model", ["MIM", "TAU"])
def test_our_recipes_take_a_shape(model):
    work = Work(model, **shapes.SHAPES["72×120 colour, 64 filters, 3×3"])
    parts, _ = Recipe(*work.ours()[:2]).build()
    assert (parts.data.describe().frame_shape, parts.train.batch_size) == ((72, 120, 3), 3)
    if model == "MIM":
        assert {(cell.filters, cell.kernel_size) for cell in parts.model.cells} == {(64, 3)}
    else:
        assert (parts.model.filters, parts.model.translator_filters) == (32, 256)
        assert {"--hid-s=32", "--hid-t=256"} <= set(work.theirs())


def test_products_are_counted_through_loops_and_gradients():
    def step(x, kernel, matrix):
        x = tf.einsum("bhwo,oi->bhwi", tf.nn.conv2d(x, kernel, 1, "SAME"), matrix)
        return tf.matmul(x, tf.eye(2), transpose_b=True)

    def gradients(x, *weights):
        with tf.GradientTape() as tape:
            tape.watch([x, weights])
            y = backend.scan(lambda _, x: (step(x, *weights),) * 2, x, 7, like=x)
        return tape.gradient(y, [x, weights])

    with products.traced_graphs() as graphs:
        function = backend.compile_function(gradients, False)
        for _ in range(2):
            function(tf.ones((1, 4, 6, 2)), tf.ones((3, 3, 2, 5)), tf.ones((5, 2)))
    each_pixel = 3 * (3 * 3 * 2 * 5 + 5 * 2 + 2 * 2)
    assert list(map(products.operations, graphs)) == [2 * 7 * 4 * 6 * each_pixel]
