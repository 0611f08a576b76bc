"""The tests share one set of installed plugins, and so one JAX process."""

import runpy
import sys
import tomllib

import pytest

from tests.testing import faulty
from tests.testing.installing import installed
from vp_keras import UserError, registry
from vp_keras.scaffold import new_plugin
from vp_keras.testing import CHECKS, ChecksFailed, check_model

# The one model that has no recipe of its own.
CELL = {"type": "convlstm", "filters": 16, "kernel_size": 3}
RECIPES = {"recurrent": {"extends": "convlstm/tiny", "model": {"type": "recurrent", "cell": CELL}}}
SLOW = {"export", "jax"}


@pytest.fixture(scope="module", autouse=True)
def plugin(tmp_path_factory, direct_convolution):
    folder = new_plugin("My-net", tmp_path_factory.mktemp("plugin"))
    project = tomllib.loads((folder / "pyproject.toml").read_text())["project"]
    with (
        installed(folder / "src", project["name"], project["entry-points"]),
        installed(tmp_path_factory.mktemp("faulty"), "faulty", faulty.ENTRY_POINTS),
    ):
        yield folder


@pytest.mark.parametrize("name", registry.names("models"))
def test_every_model_passes(name):
    check_model(name, recipe=RECIPES.get(name))


def test_a_new_plugin_passes_its_own_test(plugin):
    runpy.run_path(plugin / "tests/test_vpk_my_net.py")["test_the_model_passes_every_check"]()


def check(*faults, name="fader", rate=0.1, steps=40, skip=()):
    recipe = {
        "data": {"type": "fading"},
        "model": {"type": name, "faults": list(faults) or None},
        "train": {"steps": steps, "optimizer": {"type": "adam", "learning_rate": rate}},
        "eval": {"metrics": ["mse"]},
    }
    check_model(name, recipe=recipe, skip=skip)


def failures(*faults, **options):
    with pytest.raises(ChecksFailed) as caught:
        check(*faults, **options)
    for text in caught.value.failures.values():
        assert text.splitlines()[0] in str(caught.value)
    return caught.value.failures


def test_noise_running_statistics_and_slow_learning_are_no_faults():
    check(rate=0.003)  # Too slow for an eighth of the steps to be enough.


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("wrong_length", r"prediction is \(3, 2, 4, 4, 1\), but .* \(3, 1, 4, 4, 1\)"),
        ("mean_loss", r"mse of model is \(\) for 3 clips"),
        ("late_weights", "created 2 more weights"),
        ("ungrouped", "2 trainable weights, .* in none of its groups"),
    ],
)
def test_a_model_that_does_not_build_is_not_trained(fault, message):
    with pytest.raises(ChecksFailed, match=f"(?s)builds\n.*{message}.*Not run.*: learns, "):
        check(fault)


@pytest.mark.parametrize(
    ("faults", "options", "expected"),
    [
        (
            ["mixes_clips", "no_noise", "reads_label", "static_shape", "differs_on_jax"],
            {},
            {
                "seeds": "other seeds give the same",
                "batch": "forecast alone",
                "targets": "only the targets change",
                "export": "does not export",
                "jax": "On JAX, its prediction changes by 0.01",
            },
        ),
        (
            ["keeps_targets", "hides_noise", "tensorflow_in_loss"],
            {"name": "unregistered", "skip": ["export"]},
            {
                "seeds": "Make `stochastic` true",
                "targets": "only the targets change",
                "keras_file": "Could not locate class 'Unregistered'",
                "jax": "tf.abs(errors)",
            },
        ),
        (
            ["unsaved", "tiles_clips"],
            {"skip": SLOW},
            {
                "seeds": "In an ensemble",
                "run_folder": "validation mse changes",
                "keras_file": "prediction changes",
            },
        ),
        (
            ["no_gradient", "stateful"],
            {"steps": 1, "skip": [*SLOW, "run_folder"]},
            {"learns": "improve by 10%", "batch": "same clips and seeds again"},
        ),
    ],
    ids=lambda value: "+".join(value) if isinstance(value, list) else "",
)
def test_each_fault_fails_its_own_check(faults, options, expected):
    found = failures(*faults, **options)
    assert found.keys() == expected.keys()
    for name, words in expected.items():
        assert words in found[name]


def test_without_jax_its_check_fails(monkeypatch):
    monkeypatch.setitem(sys.modules, "jax", None)
    assert "pip install" in failures(skip=set(CHECKS) - {"jax"})["jax"]


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("mimm", {}, "Did you mean 'mim'"),
        ("fader", {}, "No recipe is named 'fader/tiny'"),
        ("mim", {"recipe": "predrnn/tiny"}, "model.type of predrnn/tiny"),
        ("mim", {"skip": ["JAX"]}, "No check is named 'JAX'"),
    ],
)
def test_a_mistaken_call_is_refused(name, options, message):
    with pytest.raises(UserError, match=message):
        check_model(name, **options)
