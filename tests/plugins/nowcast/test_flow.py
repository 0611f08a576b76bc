import h5py
import numpy as np
import pytest
import tensorflow as tf
from scipy import ndimage

from tests.layers.reference import assert_close, normal
from tests.plugins.nowcast.weather import drifting
from vpk_nowcast.advection import advect, origins
from vpk_nowcast.baseline import Flow
from vpk_nowcast.flow import optical_flow

SIZE = 61, 75


@pytest.fixture(scope="module")
def flow_of():
    any_size = tf.TensorSpec((None, None, None, None, 2))
    function = tf.function(optical_flow, input_signature=[any_size] * 2, autograph=False)

    def flow_of(frames):
        frames = np.broadcast_to(frames, (1, *frames.shape[:-1], 2)).astype("float32")
        valid = np.isfinite(frames).astype("float32")
        return function(np.nan_to_num(frames), valid).numpy()[0, 0]

    return flow_of


@pytest.mark.parametrize(
    ("velocity", "size", "grain"),
    [((0.4, -0.3), SIZE, 3), ((-2.5, 1.7), SIZE, 3), ((9, -12), (201, 230), 2)],
)
def test_slow_and_fast_motion_is_found(flow_of, velocity, size, grain):
    flow = flow_of(drifting(velocity, 4, size, grain=grain))
    assert flow.shape == (*size, 2)
    assert np.abs(flow - velocity).mean() < 0.05


def test_two_regions_keep_their_own_motion(flow_of):
    halves = [drifting((rows, 0), 4, SIZE, seed=rows + 2) for rows in (2, -2)]
    flow = flow_of(np.concatenate(halves, axis=2))
    assert np.abs(flow[:, :55] - (2, 0)).mean() < 0.1
    assert np.abs(flow[:, -55:] - (-2, 0)).mean() < 0.1


def test_no_data_borders_and_a_lost_frame_do_not_pin_the_flow(flow_of):
    frames = drifting((1, 2), 4, SIZE) + 30
    rows, columns = np.indices(SIZE)
    frames[:, np.hypot(rows - 30, columns - 37) > 25] = np.nan
    frames[1] = np.nan
    assert np.abs(flow_of(frames) - (1, 2)).max() < 0.15


def test_every_channel_counts_whatever_its_units(flow_of):
    frames = drifting((1, 2), 3, SIZE, channels=2)
    assert_close(flow_of(frames * [1e-4, 300] + [0, 1000]), flow_of(frames), 1e-3)
    assert np.abs(flow_of(frames * [0, 1]) - (1, 2)).mean() < 0.05


@pytest.mark.parametrize(
    "frames",
    [np.full((3, 9, 7, 1), value) for value in (0, 273.15, np.nan)]
    + [normal(1, 9, 7, 1), normal(3, 1, 1, 1)],
    ids=["dry", "constant", "no data", "one frame", "one pixel"],
)
def test_nothing_to_follow_gives_no_motion(flow_of, frames):
    np.testing.assert_array_equal(flow_of(frames), np.zeros((*frames.shape[1:3], 2)))


def test_advection_follows_a_curved_flow_as_scipy_does():
    flow, frame = normal(2, 1, 9, 11, 2), normal(2, 1, 9, 11, 1, seed=1)
    moved = advect(frame, np.ones_like(frame), origins(flow, 3), inflow=99.0).numpy()

    def read(field, points):
        return ndimage.map_coordinates(field, points, order=1, mode="nearest")

    for clip in range(2):
        points = np.indices((9, 11), "float64")
        for lead in range(4):
            inside = (np.abs(points[0] - 4) < 4.5) & (np.abs(points[1] - 5) < 5.5)
            expected = np.where(inside, read(frame[clip, 0, ..., 0], points), 99)
            assert_close(moved[clip, lead, ..., 0], expected)
            points = points - [read(flow[clip, 0, ..., axis], points) for axis in (0, 1)]


def test_the_baseline_moves_the_rain_and_holds_the_inflow():
    truth = drifting((0, 2), 7, SIZE)
    truth[:, :, 40:50] = np.nan
    context = truth[:4].copy()
    context[3, 30, 0] = np.nan
    forecast = Flow()({"frames": context[None]}, 3)[0]
    np.testing.assert_array_equal(np.isnan(forecast), np.isnan(truth[4:]))
    assert np.abs(forecast - truth[4:])[:, :, 8:40].mean() < 0.1
    assert_close(forecast[2, :, 50:55], context[3, :, 50:55])
    assert_close(forecast[2, :30, :5], context[3, :30, :5])
    assert forecast[2, 30, 0] == context[2, 30, 0] > 0


def test_it_extrapolates_real_rain_as_well_as_pysteps(real_data):
    from pysteps import motion, nowcasts

    with h5py.File(real_data / "radar" / "radar_events_128.h5") as file:
        frames = np.maximum(0.5 * file["mch_20170131/dbz"][-10:] - 32, 0)
    velocity = motion.get_method("LK")(frames[:4])
    theirs = nowcasts.get_method("extrapolation")(frames[3], velocity, 6)
    theirs = np.where(np.isnan(theirs), frames[3], theirs)
    ours = Flow()({"frames": frames[None, :4, ..., None]}, 6)[0, ..., 0]
    assert np.mean((ours - frames[4:]) ** 2) < np.mean((theirs - frames[4:]) ** 2)
