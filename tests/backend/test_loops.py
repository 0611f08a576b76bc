import numpy as np
import pytest
import tensorflow as tf

from vp_keras.backend import compile_function, in_xla, scan

both_modes = pytest.mark.parametrize("xla", [False, True])


def horner(x, steps):
    """Step t gives `x * previous + t`, starting from 1."""

    def step(t, state):
        value = state["value"] * x + tf.cast(t, "float32")
        return {"value": value}, value

    return scan(step, {"value": tf.ones_like(x)}, steps, like=x)


@both_modes
def test_scan_takes_a_run_time_step_count(xla):
    run = compile_function(horner, xla)
    for steps in (2, 4):
        outputs = run(tf.constant([2.0]), tf.constant(steps))
        np.testing.assert_array_equal(outputs[:, 0], [2, 5, 12, 27][:steps])


@both_modes
def test_scan_has_a_gradient(xla):
    def slope(x):
        with tf.GradientTape() as tape:
            tape.watch(x)
            outputs = horner(x, 3)  # x, x² + 1, x³ + x + 2
        return tape.gradient(outputs, x)

    x = np.array([2, -3], "float32")
    np.testing.assert_allclose(compile_function(slope, xla)(x), 1 + 2 * x + 3 * x**2 + 1)


@both_modes
def test_in_xla_holds_only_while_tracing_for_xla(xla):
    assert compile_function(lambda: tf.constant(in_xla()), xla)().numpy() == xla
    assert not in_xla()
