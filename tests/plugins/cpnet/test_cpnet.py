import keras
import numpy as np
import pytest

from vp_keras.backend import Noise
from vp_keras.errors import OptionError, UserError
from vp_keras.layers import ResNet
from vp_keras.recipes import Recipe
from vpk_cpnet.model import CPNet
from vpk_cpnet.toy import Toy

FRAMES = np.random.default_rng(0).random((1, 2, 16, 24, 3), "float32")


def narrow(**options):
    model = CPNet(filters=2, stem_stride=1, pretrained=False, classes=3, k=2, **options)
    model.build(FRAMES.shape)
    return model


def count(layer):
    return sum(np.prod(weight.shape) for weight in layer.trainable_weights)


@pytest.mark.parametrize(
    ("depth", "blocks", "backbone", "modules"),
    [
        (18, "res3_1 res3_2 res4_1 res4_2", 11_176_512, 187_584),
        (34, "res3_3 res3_4 res4_4 res4_5 res4_6", 21_284_672, 262_400),
        (101, "res3_3 res3_4 res4_21 res4_22 res4_23", 42_500_160, 1_043_968),
    ],
)
def test_the_published_networks(depth, blocks, backbone, modules, shapes_only):
    with shapes_only:
        model = CPNet(depth, classes=2)
        model.build((None, 8, 224, 224, 3))
    assert [module.name for module in model.modules] == blocks.split()
    assert [module.shrink for module in model.modules[:3]] == [2, 2, 1]
    assert {module.k for module in model.modules} == {4 if depth == 101 else 8}
    assert (count(model.resnet), sum(map(count, model.modules))) == (backbone, modules)


def test_a_new_cpnet_equals_c2d_until_its_modules_wake():
    model = narrow()
    last = model.resnet(ResNet.normalise(FRAMES[0]))[-1]
    c2d = model.head(np.mean(last, axis=(0, 1, 2))[None])
    np.testing.assert_allclose(model.logits(FRAMES), c2d, rtol=1e-5, atol=1e-7)

    for module in model.modules:
        module.widen.norm.gamma.assign(np.ones(module.widen.units))
    shown = model.explain({"frames": FRAMES}, 0, Noise(np.zeros(1, "int32")))
    assert set(shown) == {"prediction", *model.pictures}
    assert not np.allclose(shown["prediction"], keras.ops.softmax(c2d), atol=1e-4)
    np.testing.assert_allclose(shown["prediction"], model(FRAMES), atol=1e-6)


def test_the_baseline_has_no_modules():
    assert Recipe("cpnet/jester_c2d").build()[0].model.modules == []


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"blocks": ["res3_3"]}, "no 'res3_3', only res2_1 to res2_2, res3_1 to res3_2"),
        ({"filters": 16}, "need 64"),
        ({"pretrained": False, "weights": "folder"}, "would not be read"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(OptionError, match=message):
        CPNet(**options)


@pytest.mark.parametrize("method", ["infer", "explain"])
def test_a_single_frame_is_refused_in_one_sentence(method):
    toy = Toy(classes=3)
    toy.build(FRAMES.shape)
    for model in (narrow(), toy):
        with pytest.raises(UserError, match=r"^A CP module looks .* at least 2\.$"):
            getattr(model, method)({"frames": FRAMES[:, :1]}, 0, None)
