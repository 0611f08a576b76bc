import numpy as np
import tensorflow as tf

from tests.layers.reference import assert_close, normal
from vp_keras import backend


def test_a_large_stretch_is_compiled_with_its_gradient_but_not_in_an_export():
    compiled = []

    @backend.fused
    def stretch(x, scale):
        compiled.append(backend.in_xla())
        return tf.sin(x) * scale, tf.reduce_mean(x)

    def results(x, scale):
        with tf.GradientTape() as tape:
            tape.watch([x, scale])
            y, _ = stretch(x, scale)
        return y, *tape.gradient(y, [x, scale])

    x, scale = normal(1024, 1024), normal(1024)
    expected = np.sin(x) * scale, np.cos(x) * scale, np.sin(x).sum(0)
    ours = backend.compile_function(results, xla=False)
    for actual, wanted in zip(ours(x, scale), expected, strict=True):
        assert_close(actual, wanted)
    ours(x[:2], scale)
    tf.function(results, autograph=False)(x, scale)
    assert compiled == [True, True, False, False]
