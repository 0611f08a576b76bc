import numpy as np
import pytest

from tests.layers.reference import assert_close, convolve, normal, randomise
from vp_keras.layers import Gates

# The inputs list their gates in different orders, so merging has to rearrange the kernels.
FEEDS = {"x": "i f g o", "h": "o g i", "m": "f"}
PLANS = {
    "apart": {("x",): ["i", "f", "g", "o"], ("h",): ["o", "g", "i"], ("m",): ["f"]},
    "merged": {("x", "h"): ["i", "g", "o"], ("x", "m"): ["f"]},
}
INPUTS = {name: normal(2, 5, 6, seed + 1, seed=seed) for seed, name in enumerate(FEEDS)}


def built(**options):
    gates = Gates(FEEDS, 4, 3, **options)
    gates.build({name: x.shape for name, x in INPUTS.items()})
    return randomise(gates)


def assert_sums(gates):
    expected = dict.fromkeys("ifgo", 0)
    for name, feeds in FEEDS.items():
        terms = np.split(convolve(gates.convolutions[name], INPUTS[name]), len(feeds.split()), -1)
        for gate, term in zip(feeds.split(), terms, strict=True):
            expected[gate] += term
    actual = gates(INPUTS)
    assert actual.keys() == expected.keys()
    for gate in expected:
        assert_close(actual[gate], expected[gate])


@pytest.mark.parametrize("biased", [(), ("h",), ("x", "h", "m")], ids=["none", "one", "all"])
@pytest.mark.parametrize("plan", PLANS)
def test_merged_and_apart_give_the_same_sums(plan, biased, monkeypatch):
    monkeypatch.setattr(Gates, "_plan", lambda self: PLANS[plan])
    gates = built(biased=biased)
    assert tuple(name for name in FEEDS if len(gates.convolutions[name].weights) == 2) == biased
    assert_sums(gates)


def test_inputs_merge_when_that_transforms_fewer_channels():
    gates = built()
    assert gates._plan() == PLANS["merged"]
    wide_input = Gates(FEEDS, 4, 3)
    wide_input.build(dict.fromkeys(FEEDS, (None, 5, 6, 64)))
    assert wide_input._plan() == PLANS["apart"]


@pytest.mark.parametrize("norm", ["channel", "full"])
def test_each_convolution_is_normalised_before_the_sum(norm):
    gates = built(norm=norm, biased=("x",))
    assert sum(weight.name == "gamma" for weight in gates.weights) == len(FEEDS)
    assert_sums(gates)
