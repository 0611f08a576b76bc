import keras
import numpy as np
import pytest

from vp_keras.backend import Noise
from vp_keras.data.dataset import stack
from vp_keras.data.transforms import Flip
from vp_keras.errors import OptionError
from vpk_cpnet.moving_dot import CLASSES, MovingDot
from vpk_cpnet.toy import Toy
from vpk_cpnet.toy_layers import NonLocal

WAYS = {"left": (0, -1), "right": (0, 1), "up": (-1, 0), "down": (1, 0)}


def clips(count, **options):
    train = MovingDot(**options).open().train
    return stack(train[index] for index in train.spread(count))


def corners(frames):
    """The dot's top-left pixel in each frame."""
    return np.array([np.argwhere(frame[..., 0])[0] for frame in frames])


def untrained(frames, **options):
    """With random shifts in its batch norms, and no scale left at zero."""
    keras.utils.set_random_seed(0)
    model, random = Toy(classes=4, k=4, **options), np.random.default_rng(0)
    model.build(frames.shape)
    for weight in model.weights:
        if weight.name in ("gamma", "beta", "bias"):
            weight.assign(1 + 0 * weight if weight.name == "gamma" else random.random(weight.shape))
    return model


def test_the_dot_keeps_its_margin_and_moves_as_its_label_says():
    batch, speeds = clips(1000), set()
    assert np.bincount(batch["label"]).tolist() == [250] * 4
    assert set(np.unique(batch["frames"])) == {0, 1}
    for inside in (batch["frames"], batch["frames"][:, :, 3:-3, 3:-3]):
        assert np.all(inside.sum((2, 3, 4)) == 4)
    for frames, label in zip(batch["frames"], batch["label"], strict=True):
        steps = np.diff(corners(frames), axis=0)
        assert np.all(np.sign(steps) == WAYS[CLASSES[label]])
        speeds.add(tuple(np.abs(steps).sum(1)))
    assert len(speeds) == 17 and set(np.ravel(list(speeds))) == {7, 8, 9}


def test_a_pass_takes_every_clip_once_and_the_classes_in_turn():
    train = MovingDot(train_clips=12).open().train
    drawn, every = [train.draw(12 + n, seed=3) for n in range(12)], [train[n] for n in range(12)]
    assert [clip["label"] for clip in drawn] == [0, 1, 2, 3] * 3
    assert {c["frames"].tobytes() for c in drawn} == {c["frames"].tobytes() for c in every}


def test_flipping_swaps_left_and_right():
    batch, noise = clips(32), Noise(np.arange(32, dtype="int32"))
    flipped = Flip()(
        keras.tree.map_structure(keras.ops.array, batch), MovingDot().describe(), noise
    )
    assert np.any(flipped["label"] != batch["label"])
    for frames, label in zip(np.array(flipped["frames"]), flipped["label"], strict=True):
        assert np.all(np.sign(np.diff(corners(frames), axis=0)) == WAYS[CLASSES[label]])


def test_a_frame_too_small_for_the_walk_is_refused():
    with pytest.raises(OptionError, match="at least 29"):
        MovingDot(side=28)


def test_the_dot_finds_itself_in_the_other_frames():
    frames = clips(1)["frames"]
    model = untrained(frames)
    dot = np.arange(4) * 1024 + corners(frames[0]) @ [32, 1]
    indices = np.asarray(model.modules[0].propose(model.first(frames)).indices)[0]
    for own in dot:
        assert set(indices[own, :3]) == set(dot) - {own}


@pytest.mark.parametrize("design", ["c2d", "c3d", "non_local", "artnet", "trn"])
def test_no_baseline_can_tell_the_clips_apart(design):
    frames = clips(8, side=18, context=2)["frames"]
    model = untrained(frames, design=design)
    logits = np.asarray(model.logits(frames))
    tolerance = 2e-6 * np.abs(logits).max()
    assert np.ptp(logits, axis=0).max() < tolerance
    assert np.abs(model.logits(0 * frames[:1]) - logits[0]).max() > 20 * tolerance


def test_a_narrower_margin_gives_c2d_a_cue():
    frames = clips(16, side=15, context=2, margin=2)["frames"]
    assert np.ptp(untrained(frames, design="c2d").logits(frames), axis=0).max() > 1e-4


@pytest.mark.parametrize("displacements", [True, False])
def test_only_displacements_tell_a_clip_from_its_reversal(displacements):
    clip = clips(1, side=18, context=2)["frames"]
    both = np.concatenate([clip, clip[:, ::-1]])
    gap = np.ptp(untrained(both, displacements=displacements).logits(both), axis=0).max()
    assert gap > 1e-4 if displacements else gap < 1e-5


def test_the_non_local_block_attends_over_the_whole_clip():
    x = np.random.default_rng(0).normal(size=(1, 2, 2, 3, 16)).astype("float32")
    block = NonLocal()
    np.testing.assert_array_equal(block(x), x)
    block.widen.norm.gamma.assign(np.ones(16))
    theta, phi, g = np.split(x.reshape(12, 16) @ block.embed.kernel.numpy(), 3, axis=1)
    weights = np.exp(theta @ phi.T)
    branch = weights / weights.sum(1, keepdims=True) @ g @ block.widen.kernel.numpy() / 1.001**0.5
    np.testing.assert_allclose(block(x), x + branch.reshape(x.shape), atol=1e-5)
