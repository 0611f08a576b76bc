import av
import numpy as np
import pytest
from skimage.color import rgb2ycbcr

import vp_keras
from tests.data.augmenting import augmented, extra
from tests.data.files import write_frames
from tests.restoration import toy
from vp_keras import registry
from vp_keras.data import Transform, compressing
from vp_keras.data.compressed import Compressed
from vp_keras.data.yuv_pairs import YuvPairs
from vp_keras.errors import UserError
from vpk_benchmarks.vimeo import Vimeo90K

SIZES = {"a": (32, 48), "b": (19, 35), "c": (48, 32), "d": (32, 32)}


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    folder = tmp_path_factory.mktemp("originals")
    for seed, (name, size) in enumerate(SIZES.items()):
        toy.write(folder / f"{name}.mkv", toy.scenery(5, *size, seed), codec="ffv1")
    return folder


@pytest.mark.parametrize(
    ("codec", "library", "settings"),
    [
        ("hevc", "x265", "qp=37:bframes=0:no-deblock=1:no-sao=1:log-level=none"),
        ("h264", "x264", "qp=37:bframes=0:no-deblock=1"),
    ],
)
def test_pairs_are_the_y_planes_before_and_after_the_codec(
    originals, tmp_path, codec, library, settings
):
    frames = toy.decode(originals / "a.mkv")
    with av.open(str(tmp_path / "a.mp4"), "w") as container:
        stream = container.add_stream(f"lib{library}", 25, {f"{library}-params": settings})
        stream.height, stream.width = SIZES["a"]
        for frame in frames:
            frame.pict_type = 0
            container.mux(stream.encode(frame))
        container.mux(stream.encode())

    degraded, clean = Compressed(path=originals, codec=codec).open().train.pairs[0].videos()
    np.testing.assert_array_equal(clean, toy.plane(frames, 0))
    np.testing.assert_array_equal(degraded, toy.plane(toy.decode(tmp_path / "a.mp4"), 0))
    assert (degraded != clean).mean() > 0.5


def test_videos_are_held_out_by_name_and_compressed_once(originals, monkeypatch):
    Compressed(path=originals).open()
    monkeypatch.setattr(compressing.Compressing, "_packets", None)
    splits = Compressed(path=originals, validation="c", test=["a"]).open()
    names = [[pair.name for pair in clips.pairs] for clips in splits.by_name().values()]
    assert names == [["b.mkv", "d.mkv"], ["c.mkv"], ["a.mkv"]]
    assert splits.train.pairs[0].videos()[0].shape == (5, 18, 34, 1)
    with pytest.raises(TypeError):  # Another QP is not in the cache.
        Compressed(path=originals, qp=22).open()


def test_one_video_is_split_in_time_and_says_so(originals):
    splits = Compressed(path=originals / "a.mkv").open()
    assert [clips.spans[0][1:] for clips in splits.by_name().values()] == [(0, 3), (3, 4), (4, 5)]
    assert "share scenes" in splits.notes[-1]


def test_crops_come_from_one_place_in_both_videos_and_from_everywhere(originals):
    clips = Compressed(path=originals, crop=(30, 30), context=3, validation="b", test=["a", "c"])
    clips = clips.open().train
    degraded, clean = (np.pad(v, [(1, 1)] + [(0, 0)] * 3, "edge") for v in clips.pairs[0].videos())
    places = set()
    for number in range(150):
        clip = {name: np.rint(255 * value) for name, value in clips.draw(number, 0).items()}
        cuts = {
            (t, y, x): np.s_[t : t + 3, y : y + 30, x : x + 30] for t, y, x in np.ndindex(5, 3, 3)
        }
        (place,) = [at for at, cut in cuts.items() if (clean[cut] == clip["clean"]).all()]
        np.testing.assert_array_equal(clip["frames"], degraded[cuts[place]])
        places.add(place)
    assert len({place[1:] for place in places}) == 9
    assert len({place[0] for place in places}) == 5


def test_a_video_smaller_than_the_crop_is_mirrored(originals):
    clips = Compressed(path=originals, crop=(40, 40), context=1).open().test
    (frame,) = clips[0]["clean"]
    np.testing.assert_array_equal(frame[32:, :32], frame[31:23:-1, :32])


def test_a_bad_video_is_named_or_skipped(tmp_path):
    toy.write(tmp_path / "good.mkv", toy.scenery(4, 16, 16), codec="ffv1")
    toy.write(tmp_path / "small.mkv", toy.scenery(4, 8, 16), codec="ffv1")
    with pytest.raises(UserError, match=r"small.mkv is 8×16"):
        Compressed(path=tmp_path).open()
    assert "left out: 1" in Compressed(path=tmp_path, skip_unreadable=True).open().notes[1]


def test_vimeo_gives_bt601_luma_around_the_fourth_frame(tmp_path):
    names = ["00001/0001", "00001/0002", "00002/0001", "00003/0001"]
    for seed, name in enumerate(names):
        files = [f"im{n}.png" for n in range(1, 8)]
        write_frames(tmp_path / "sequences" / name, toy.scenery(7, 16, 32, seed), files)
    (tmp_path / "sep_trainlist.txt").write_text("\r\n".join(names[:3]) + "\r\n\r\n")
    (tmp_path / "sep_testlist.txt").write_text(names[3])
    splits = Vimeo90K(path=tmp_path, crop=(16, 32)).open()

    assert Vimeo90K.recognises(tmp_path)
    assert [len(clips) for clips in splits.by_name().values()] == [2, 1, 1]
    assert splits.test.locate(0)[1] == 3
    expected = rgb2ycbcr(toy.scenery(7, 16, 32, 3))[..., :1]
    np.testing.assert_allclose(255 * splits.test[0]["clean"], expected, atol=0.55)
    (tmp_path / "sep_testlist.txt").write_text("00009/0001")
    with pytest.raises(UserError, match="00009/0001"):
        Vimeo90K(path=tmp_path).open()


@pytest.mark.parametrize(("dtype", "mark", "peak"), [("uint8", "", 255), ("<u2", "_10bit", 1020)])
def test_raw_pairs_are_matched_by_name_and_read_as_stored(tmp_path, dtype, mark, peak):
    (tmp_path / "hm").mkdir()
    stored = np.random.default_rng(0).integers(0, peak, (3, 2, 2, 6 * 4 * 3 // 2)).astype(dtype)
    for name, (clean, degraded) in zip(["v1", "v10", "v2"], stored, strict=True):
        clean.tofile(tmp_path / f"{name}{mark}.yuv")
        degraded.tofile(last := tmp_path / "hm" / f"{name}{mark}_qp37.yuv")
    data = YuvPairs(tmp_path / "hm", path=tmp_path, raw_size=(4, 6), crop=(4, 6), context=1)

    clip = data.open().test[1]
    for name, frames in zip(("clean", "frames"), stored[1], strict=True):
        np.testing.assert_allclose(clip[name].ravel(), frames[1, :24] / peak, atol=1e-5)
    stored[2, 1, :1].tofile(last)
    with pytest.raises(UserError, match=r"has 2 frames of 4×6, but .* has 1 frames"):
        data.open()
    last.unlink()
    with pytest.raises(UserError, match="no file for v2"):
        data.open()


def twins():
    frames = toy.scenery(3, 8, 8).astype("float32") / 255
    return {"frames": frames, "clean": frames.copy()}


@pytest.mark.parametrize(
    "names",
    [
        ["flip", "reverse", "turn", "lighting"],
        pytest.param(
            ["kerascv_flip", "kerascv_rotation", "kerascv_color_jitter"], marks=extra("keras_cv")
        ),
        pytest.param(["tfio_color_jitter"], marks=extra("tensorflow_io")),
    ],
)
def test_transforms_change_both_videos_alike(names):
    transforms = [registry.load("transforms", name)() for name in names]
    batch = augmented(twins(), *transforms, registry.load("transforms", "crop")((6, 6)))
    np.testing.assert_allclose(batch["clean"], batch["frames"], atol=1e-6)
    assert len({clip.tobytes() for clip in batch["clean"]}) == 8


def test_a_transform_that_knows_nothing_of_pairs_refuses_them():
    class Dim(Transform):
        def __call__(self, batch, data, noise):
            return batch | {"frames": batch["frames"] / 2}

    with pytest.raises(UserError, match="Dim cannot change degraded and clean frames alike"):
        augmented(twins(), Dim())


def test_init_drafts_a_recipe_for_clean_videos(originals, plugin, tmp_path):
    vp_keras.init(originals, "data.context=3", output=tmp_path / "r.yaml", model="toy_smoother")
    report = vp_keras.check(tmp_path / "r.yaml")
    assert report["notes"] == ["HEVC at QP 37, loop filters on, with B-frames."]
    assert [split["clips"] for split in report["splits"].values()] == [10, 5, 5]
