import json
import shutil
from fractions import Fraction

import av
import h5py
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from ruamel.yaml import YAML
from skimage.color import rgb2ycbcr

import vp_keras
from tests.data.files import write_frames
from tests.restoration import toy
from tests.samples import snapshot, vpk
from vp_keras.errors import UserError
from vp_keras.evaluation import tiled

SCENE = toy.scenery(6, 32, 48)
LOSSLESS = ["output.qp=0"]


def restored(run, source, name="out.mp4", overrides=LOSSLESS):
    return run.predict_to(source, overrides, source.parent / name)


def sound(path):
    with av.open(str(path)) as container:
        (stream,) = container.streams.audio
        samples = np.concatenate([f.to_ndarray() for f in container.decode(stream)], axis=1)
        return stream.codec_context.name, stream.language, samples


@given(st.tuples(*[st.integers(1, 2500)] * 2), st.integers(0, 200), st.sampled_from([1, 4, 10]))
def test_tiles_cover_each_pixel_once_and_far_from_a_cut(size, margin, multiple):
    covered, shapes = np.zeros(size, "uint8"), set()
    for tile in tiled.tiles(size, margin, multiple):
        covered[tile.target] += 1
        shapes.add(covered[tile.given].shape)
        for side, seen, kept, target in zip(size, *tile, strict=True):
            assert seen.start % multiple == 0
            assert (seen.start + kept.start, seen.start + kept.stop) == (target.start, target.stop)
            assert seen.start <= max(0, target.start - margin)
            assert seen.stop >= min(side, target.stop + margin)
    assert (covered == 1).all()
    assert len(shapes) == 1


@pytest.mark.parametrize("length", [1, 2, 6])
@pytest.mark.parametrize("limits", [{}, {"TILE_SIDE": 20}, {"TILE_SIDE": 20, "MOST_BYTES": 0}])
def test_whole_frames_tiles_and_features_on_disk_agree(run, monkeypatch, limits, length):
    for name, value in limits.items():
        monkeypatch.setattr(tiled, name, value)
    frames = SCENE[:length, ..., :1]
    np.testing.assert_allclose(run.predict(frames), toy.smoothed(frames / 255, run), atol=1e-6)


def test_each_frame_is_encoded_once_and_read_only_as_it_comes_in_reach(run):
    restorer, encoded = tiled.TiledRestorer(run.model), []
    encode = restorer._encode
    restorer._encode = lambda frame: encoded.append(1) or encode(frame)
    frames = SCENE[..., :1].astype("float32")
    assert [len(encoded) for _ in restorer(frames)] == [2, 3, 4, 5, 6, 6]


def test_a_luma_model_changes_only_the_luma_of_rgb(run):
    before, after = rgb2ycbcr(SCENE), rgb2ycbcr(run.predict(SCENE[None])[0])
    np.testing.assert_allclose(after[..., :1], 255 * toy.smoothed(before[..., :1] / 255, run), 1e-5)
    np.testing.assert_allclose(after[..., 1:], before[..., 1:], atol=1e-3)


@pytest.mark.parametrize(
    ("name", "layout", "peak"),
    [("out.mp4", "yuv420p10le", 1020), ("out.mov", "yuv422p", 255), ("out.mkv", "yuv420p", 255)],
)
def test_a_video_keeps_all_but_its_luma(run, tmp_path, name, layout, peak):
    def prepare(stream):
        context = stream.codec_context
        context.color_range, context.colorspace = 2, 1
        context.color_primaries, context.color_trc = 9, 18
        context.sample_aspect_ratio = Fraction(4, 3)
        stream.set_display_rotation(90)

    times = [0, 40, 50, 130, 170, 300]
    source = toy.write(
        tmp_path / "in.mp4", SCENE, layout, times=times, sound="aac", prepare=prepare
    )
    before, after = toy.decode(source), toy.decode(output := restored(run, source, name))

    expected = toy.smoothed(toy.plane(before, 0) / peak, run)
    np.testing.assert_allclose(toy.plane(after, 0), peak * expected, atol=0.52)
    for index in (1, 2):
        np.testing.assert_array_equal(toy.plane(after, index), toy.plane(before, index))
    tags = "color_range", "colorspace", "color_primaries", "color_trc", "rotation"
    assert [getattr(after[0], tag) for tag in tags] == [2, 1, 9, 18, 90]
    assert after[0].format.name == before[0].format.name
    late = 1024 * name.endswith("mkv")  # It has no times before 0, where AAC starts.
    assert [round(1000 * (frame.time - late / 48_000)) for frame in after] == times
    with av.open(output) as container:
        assert container.streams.video[0].sample_aspect_ratio == Fraction(4, 3)
    assert sound(output)[:2] == ("aac", "fin")
    np.testing.assert_array_equal(
        sound(output)[2][:, late : late + 14_400], sound(source)[2][:, :14_400]
    )
    np.testing.assert_allclose(run.predict(source), np.rot90(expected, 1, (1, 2)), atol=1e-4)


@pytest.mark.parametrize(("given", "name"), [("pcm_u8", "out.mp4"), ("libopus", "out.mov")])
def test_sound_that_the_container_cannot_hold_becomes_aac(run, tmp_path, caplog, given, name):
    source = toy.write(tmp_path / "in.mkv", SCENE, sound=given)
    codec, _, samples = sound(restored(run, source, name))
    assert codec == "aac"
    assert "becomes AAC" in caplog.text
    assert samples.size == pytest.approx(14_400, abs=2048)
    assert np.abs(np.fft.rfft(samples[0, 2000:12_000])).argmax() == round(1000 / (2 * np.pi))


@pytest.mark.parametrize(("matrix", "full"), [(1, False), (6, True)])
def test_a_colour_model_changes_yuv_by_the_files_own_matrix(colour_run, tmp_path, matrix, full):
    def prepare(stream):
        stream.codec_context.colorspace, stream.codec_context.color_range = matrix, 1 + full

    source = toy.write(tmp_path / "in.mkv", SCENE, "yuv444p", "ffv1", prepare=prepare)
    before, after = toy.decode(source), toy.decode(restored(colour_run, source))
    for index in range(3):  # Away from the edges, smoothing R, G and B smooths Y, U and V.
        expected = 255 * toy.smoothed(toy.plane(before, index) / 255, colour_run)
        errors = (toy.plane(after, index) - expected)[:, 1:-1, 1:-1]
        assert np.sqrt((errors**2).mean()) < 0.31  # Rounding alone gives 0.29.


def test_the_default_encoding_is_close_to_lossless(run, tmp_path):
    source = toy.write(tmp_path / "in.mp4", SCENE)
    for overrides in ([], ["output.codec=hevc"]):
        luma = toy.plane(toy.decode(restored(run, source, overrides=overrides)), 0)
        assert ((luma - 255 * run.predict(source)) ** 2).mean() < 0.35


def test_subtitles_and_titles_are_copied(run, tmp_path):
    (tmp_path / "in.srt").write_text("1\n00:00:00,040 --> 00:00:00,200\nHyvää\n", "utf-8")
    plain, source = toy.write(tmp_path / "plain.mkv", SCENE), tmp_path / "in.mkv"
    with (
        av.open(plain) as video,
        av.open(tmp_path / "in.srt") as text,
        av.open(source, "w") as both,
    ):
        both.metadata["title"] = "Yö"
        targets = {each: both.add_stream_from_template(each.streams[0]) for each in (video, text)}
        for each, target in targets.items():
            for packet in filter(lambda packet: packet.size, each.demux()):
                packet.stream = target
                both.mux(packet)
    with av.open(restored(run, source, "out.mkv")) as output:
        assert output.metadata["title"] == "Yö"
        packet = next(output.demux(subtitles=0))
        assert (bytes(packet).decode(), packet.pts, packet.duration) == ("Hyvää", 40, 160)


def test_odd_sizes_are_kept(run, tmp_path):
    source = toy.write(tmp_path / "in.mkv", SCENE[:, :17, :19], codec="ffv1")
    luma = toy.plane(toy.decode(restored(run, source)), 0)
    np.testing.assert_allclose(luma, 255 * run.predict(source), atol=0.51)


def test_every_format_holds_the_same_frames(colour_run, tmp_path):
    source = write_frames(tmp_path / "in", SCENE)
    expected = toy.smoothed(SCENE / 255, colour_run)
    for name in ("a.npy", "a.h5", "a", "a.gif", "a.yuv", "a.mp4"):
        restored(colour_run, source, name, [])

    np.testing.assert_allclose(np.load(tmp_path / "a.npy"), expected, atol=1e-6)
    with h5py.File(tmp_path / "a.h5") as file:
        np.testing.assert_allclose(file["prediction"], expected, atol=1e-6)
    pictures = [Image.open(file) for file in sorted((tmp_path / "a").iterdir())]
    np.testing.assert_allclose(np.stack(pictures), 255 * expected, atol=0.51)
    assert Image.open(tmp_path / "a.gif").n_frames == 6
    luma = rgb2ycbcr(expected)[..., :1]
    raw = np.fromfile(tmp_path / "a.yuv", "uint8").reshape(6, 48, 48, 1)[:, :32]
    np.testing.assert_allclose(raw, luma, atol=1)
    assert np.abs(toy.plane(toy.decode(tmp_path / "a.mp4"), 0) - luma).mean() < 0.5


def test_the_command_restores_a_batch_of_arrays(run, tmp_path):
    clips = SCENE[..., :1].reshape(2, 3, 32, 48, 1)
    np.save(tmp_path / "in.npy", clips)
    result = vpk("predict", run.folder.path, tmp_path / "in.npy", "-o", tmp_path / "out.npy")
    assert result.stdout.strip() == str(tmp_path / "out.npy")
    expected = [toy.smoothed(clip / 255, run) for clip in clips]
    np.testing.assert_allclose(np.load(tmp_path / "out.npy"), expected, atol=1e-6)


def test_a_restored_video_never_replaces_a_degraded_one_that_trained(run, tmp_path):
    moved = shutil.copytree(run.folder.path, tmp_path / "run")
    recipe = YAML(typ="safe").load(moved / "recipe.yaml")
    recipe["data"] = {"type": "yuv_pairs", "path": "../clean", "degraded": "../decoded"}
    (moved / "recipe.yaml").write_text(json.dumps(recipe))
    (tmp_path / "decoded").mkdir()
    (trained_on := tmp_path / "decoded" / "a.yuv").write_bytes(b"kept")
    with pytest.raises(vp_keras.UserError, match="records or data"):
        vp_keras.load(moved).predict_to(np.zeros((2, 16, 16, 1)), [], trained_on)


@pytest.mark.parametrize(
    ("source", "output", "message"),
    [
        ("in.mp4", "in.mp4", "is the input"),
        ("in.mp4", "link.mp4", "is the input"),
        ("in.mp4", "out.avi", "Cannot write"),
        ("in.mp4", None, "Name the output"),
        ("cut.mp4", "old.mp4", "cannot be decoded"),
        ("late_nan.npy", "old.mp4", "Frame 6 of"),
        ("late_nan.npy", "frames", "Frame 6 of"),
    ],
)
def test_a_failure_leaves_every_file_as_it_was(run, tmp_path, source, output, message):
    toy.write(tmp_path / "in.mp4", SCENE)
    (tmp_path / "link.mp4").symlink_to(tmp_path / "in.mp4")
    shutil.copy(tmp_path / "in.mp4", tmp_path / "old.mp4")
    (tmp_path / "cut.mp4").write_bytes((tmp_path / "in.mp4").read_bytes()[:900])
    frames = SCENE[..., :1] / 255
    frames[5, 0, 0] = np.nan
    np.save(tmp_path / "late_nan.npy", frames)
    before = snapshot(tmp_path)
    with pytest.raises(UserError, match=message):
        run.predict_to(tmp_path / source, (), output and tmp_path / output)
    assert snapshot(tmp_path) == before


def test_a_context_is_refused_since_it_would_change_nothing(run):
    with pytest.raises(UserError, match=r"data\.context"):
        run.predict(SCENE, "data.context=2")


def test_shuffled_stamps_come_out_in_order_with_the_sound(run, real_data, tmp_path):
    source = real_data / "clips" / "ucf101_sample.avi"
    output = run.predict_to(source, ["output.qp=51"], tmp_path / "out.mp4")
    before, after = ([frame.time for frame in toy.decode(path)] for path in (source, output))
    assert before != sorted(before)
    assert after == pytest.approx(sorted(before))
    np.testing.assert_array_equal(sound(output)[2], sound(source)[2])


def test_a_bare_stream_gets_times_and_a_transport_stream_starts_from_zero(run, tmp_path):
    for name in ("in.h264", "in.ts"):
        source = toy.write(tmp_path / name, SCENE, times=[5000 + 40 * t for t in range(6)])
        times = [frame.time for frame in toy.decode(restored(run, source))]
        assert times == pytest.approx(np.arange(6) / 25)
