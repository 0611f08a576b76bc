import dataclasses
import json

import numpy as np
import pytest
from PIL import Image
from tensorboard.backend.event_processing.plugin_event_accumulator import EventAccumulator

from tests.ensembles.toy import push
from tests.samples import snapshot, vpk
from vp_keras import UserError
from vp_keras.data.dataset import stack
from vp_keras.description import Description
from vp_keras.evaluation.explaining import Explainer
from vp_keras.models import Picture
from vp_keras.pictures import panels
from vp_keras.pictures.maps import Maps


def test_the_folder_holds_pictures_in_time_with_the_frames_and_without_padding(robot, tmp_path):
    np.savez(source := tmp_path / "in.npz", **push(4, 7))
    command = "explain", robot.folder.path, source, "-o", (out := tmp_path / "out"), "--seed", 2
    assert "masks: A frame and its negative." in vpk(*command).stderr

    about = json.loads((out / "pictures.json").read_text())
    firsts = {"masks": 1, "change": 0, "coarse/heat": 0, "kernel": 2, "copies": 2}
    assert {name: each["first_frame"] for name, each in about.items()} == firsts
    clip = np.concatenate([np.load(out / f"{name}.npy") for name in ("context", "prediction")])
    np.testing.assert_allclose(clip[2:], robot.predict(source, seed=2), atol=1e-6)
    np.testing.assert_allclose(np.load(out / "masks.npy")[..., :1], clip[1:], atol=1e-6)
    np.testing.assert_allclose(np.load(out / "coarse_heat.npy"), clip[:, ::4, ::4], atol=1e-6)
    # The padding changes by more than any pixel of the frames, but must not set the scale.
    most = abs(np.diff(clip, axis=0)).max()
    assert about["change"]["scale"] == pytest.approx([-most, most], abs=1e-6)
    assert Image.open(out / "masks.gif").n_frames == 4
    assert Image.open(out / "masks.png").width > 4 * 126

    before = snapshot(tmp_path)
    for target in (out, source):
        again = vpk(*command, "-o", target)
        assert again.exit_code == 2 and "is in use" in again.stderr
    assert snapshot(tmp_path) == before


def test_a_batch_and_the_limits(robot):
    clips = [push(2, 5, seed) for seed in range(2)]
    both = robot.explain(stack(clips))
    np.testing.assert_equal(
        {name: value[1] for name, value in both.items()}, robot.explain(clips[1])
    )
    with pytest.raises(UserError, match="At most 16 clips"):
        robot.explain(stack(clips * 9))
    with pytest.raises(UserError, match="horizon can be 1 to 200"):
        robot.explain(clips[0], horizon=201)


def test_validation_logs_each_picture_with_its_caption(robot):
    log = EventAccumulator(str(robot.folder.logs / "validation"), {"tensors": 0}).Reload()
    assert {f"explain/{name}" for name in robot.model.model.pictures} < set(log.Tags()["tensors"])
    events = log.Tensors("explain/masks")
    assert [event.step for event in events] == [1, 2, 3]
    assert events[0].tensor_proto.string_val[2].startswith(b"GIF8")
    assert log.SummaryMetadata("explain/kernel").summary_description == "A corner."


@pytest.mark.parametrize(
    ("pictures", "message"),
    [
        ({"absent": Picture("heat", "")}, "needs an output of its own"),
        ({"masks": Picture("shares", "", ("one",))}, "1 labels, but 2"),
        ({"masks": Picture("shares", "", behind=2)}, "at most 3 steps"),
    ],
)
def test_a_picture_that_is_declared_wrongly_is_named(robot, pictures, message):
    explainer = Explainer(robot.model)
    explainer.pictures, explainer.function = pictures, robot._explainer.function
    with pytest.raises(UserError, match=message):
        explainer(stack([push(2, 5)]), 3, 0)


def two_steps(style, values):
    """Maps of 1×2 cells over grey frames of 64×128, which are drawn at their own size."""
    data = Description.of_frames((64, 128, 1), context=1, horizon=2)
    clip = np.reshape([0, 0.2, 0.4], (3, 1, 1, 1)) * np.ones((3, 64, 128, 1))
    values = np.reshape(values, (2, 1, 2, 1)).astype("float32")
    return Maps(style, "", ("map",), values, 1, (1, 2), clip, 1, data, clip[1:])


def row_of(maps, step):
    return np.asarray(maps.tiles(step)[1].image)[0].astype(float)


def test_heat_is_enlarged_bilinearly_and_blended_on_one_scale():
    maps = two_steps("heat", [[0, 4], [2, 2]])
    assert [maps.tiles(step)[0].label for step in (0, 1)] == ["forecast +1", "forecast +2"]
    colours = np.array(panels.HEAT)
    # From one cell's centre to the other's, the map passes the five colours evenly.
    np.testing.assert_allclose(row_of(maps, 0)[[31, 48, 64, 80, 96]], (colours + 51) / 2, atol=4)
    np.testing.assert_allclose(row_of(maps, 1), [(colours[2] + 102) / 2] * 128, atol=1)


def test_signed_maps_are_white_at_zero_and_shares_are_not_rescaled():
    signed = two_steps("signed", [[0, -3], [3, np.nan]])
    found = np.concatenate([row_of(signed, step)[[0, -1]] for step in (0, 1)])
    np.testing.assert_equal(found, [*(panels.SIGNED[i] for i in (2, 0, 4)), panels.NO_DATA])
    for style in ("shares", "frames"):
        found = row_of(two_steps(style, [[0.2, 0.4], [0, 0]]), 0)[[0, -1], 0]
        np.testing.assert_allclose(found, [51, 102], atol=1)


def test_a_cell_that_reaches_into_the_padding_is_drawn_only_over_the_frame():
    maps = dataclasses.replace(two_steps("shares", [[0, 1], [0, 0]]), extent=(1, 4 / 3))
    assert np.count_nonzero(row_of(maps, 0)[:, 0]) == 32
