"""Everything registered is an ordinary Keras layer."""

import keras
import numpy as np
import pytest

from tests.layers.reference import assert_close, normal, randomise
from tests.models.tiny import CLIPS, SIZES, training_step
from vp_keras import components, registry
from vp_keras.layers import ConvLSTMCell
from vp_keras.losses import AbsoluteError, SquaredError
from vp_keras.models import CellStack, Recurrent, ReverseScheduledSampling
from vp_keras.recipes import Recipe

FRAMES = normal(2, 6, 4, 4)


def small(kind, name, **options):
    """Builds a component with small values for whichever of these options it has."""
    component = registry.load(kind, name)
    values = SIZES | {"size": 2, "use_bias": True, "norm": "channel"}
    values["cell"] = ConvLSTMCell(3, kernel_size=3, forget_bias=0.5)
    known = components.options(component)
    return component(**{key: value for key, value in values.items() if key in known} | options)


def check_in_keras(apply, x, tmp_path):
    """Compares `apply` alone, in a functional model and in its saved copy, which it returns."""
    inputs = keras.Input(x.shape[1:])
    model = randomise(keras.Model(inputs, apply(inputs)))
    expected = apply(x)
    assert model.output.shape == (None, *expected.shape[1:])
    assert_close(model(x), expected)
    model.save(tmp_path / "model.keras")
    loaded = keras.saving.load_model(tmp_path / "model.keras")
    np.testing.assert_equal(loaded.get_weights(), model.get_weights())
    assert_close(loaded(x), expected)
    return loaded


@pytest.mark.parametrize("name", registry.names("layers"))
def test_layers(name, tmp_path):
    options = {"inverse_dwt_1d": {"length": 6}, "inverse_dwt_2d": {"size": (12, 7)}}.get(name, {})
    x = normal(2, 3, 4, 4, 8) if name == "cp_module" else FRAMES
    check_in_keras(small("layers", name, **options), x, tmp_path)


@pytest.mark.parametrize("name", registry.names("cells"))
def test_cells_over_two_steps(name, tmp_path):
    cell = small("cells", name)

    def two_steps(x):
        _, state, carry = cell(x)
        return cell(x + x, state, carry)[0]

    check_in_keras(two_steps, FRAMES, tmp_path)


@pytest.mark.parametrize("name", registry.names("models"))
def test_models(name, tmp_path):
    if issubclass(registry.load("models", name), CellStack):
        model, clips = small("models", name), CLIPS[:, :2]
    else:
        model = Recipe(f"{name}/tiny").build()[0].model
        clips = normal(2, 2, max(8, model.multiple), 16, 1)
    if model.task == "classification":
        model.classes = 3
    options = {"horizon": 2} if model.task == "prediction" else {}
    check_in_keras(lambda x: model(x, **options), clips, tmp_path)


def test_a_list_of_cells_with_per_pixel_weights(tmp_path):
    cells = [
        small("cells", "st_lstm", norm="full"),
        small("cells", "mim_block", equations="openstl"),
    ]
    check_in_keras(Recurrent(cells, patch_size=2), CLIPS[:, :2], tmp_path)


def test_a_saved_model_keeps_its_sampling_and_losses(tmp_path):
    model = small(
        "models",
        "convlstm",
        sampling=ReverseScheduledSampling(steps=1000),
        loss=[SquaredError(2.0), AbsoluteError(weight=0.5)],
    )
    loaded = check_in_keras(model, CLIPS[:, :2], tmp_path).layers[-1]
    # Past the end of the default schedule, so that losing `steps` shows too.
    arguments = {"frames": CLIPS}, training_step(number=99, total=100)
    expected, actual = model.loss_terms(*arguments), loaded.loss_terms(*arguments)
    assert actual.keys() == {"mse", "mae"}
    for name in expected:
        assert_close(actual[name], expected[name])


def test_keras_fit_trains_a_predictor():
    inputs = keras.Input(CLIPS[:, :2].shape[1:])
    model = randomise(keras.Model(inputs, small("models", "convlstm")(inputs, horizon=3)))
    model.compile(keras.optimizers.Adam(0.03), "mse", jit_compile=False)
    losses = model.fit(CLIPS[:, :2], CLIPS[:, 2:], epochs=15, verbose=0).history["loss"]
    assert losses[-1] < 0.8 * losses[0]
