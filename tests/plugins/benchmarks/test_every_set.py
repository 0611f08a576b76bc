import itertools
import os
import shutil

import numpy as np
import pytest

import vp_keras
from tests.plugins.benchmarks import layouts
from vp_keras import UserError
from vp_keras.data.input_options import InputOptions
from vp_keras.data.inputs import context_from_file
from vpk_benchmarks import large
from vpk_benchmarks.bair import BAIR
from vpk_benchmarks.cityscapes import Cityscapes
from vpk_benchmarks.hko7 import HKO7
from vpk_benchmarks.human36m import Human36M
from vpk_benchmarks.kitti import KITTI
from vpk_benchmarks.kth import KTH
from vpk_benchmarks.moving_mnist import MovingMNIST
from vpk_benchmarks.sevir import SEVIR
from vpk_benchmarks.taxibj import TaxiBJ

pytestmark = pytest.mark.usefixtures("direct_convolution")

SIZE = {"size": (8, 8)}
SETS = {
    BAIR: (layouts.bair, {}),
    Cityscapes: (layouts.cityscapes, SIZE),
    HKO7: (layouts.hko7, SIZE),
    Human36M: (layouts.human36m, SIZE),
    KITTI: (layouts.kitti, {"size": (8, 10)}),
    KTH: (layouts.kth_frames, SIZE),
    MovingMNIST: (layouts.predrnn_digits, SIZE),
    SEVIR: (layouts.sevir, {"size": (8, 12)}),
    TaxiBJ: (layouts.taxibj, {"test_clips": 10}),
}
every_set = pytest.mark.parametrize("kind", SETS)


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    made = {kind: tmp_path_factory.mktemp("a [set] ") for kind in SETS}
    for kind, (write, _) in SETS.items():
        write(made[kind])
    return made


def small(kind, path, **options):
    return kind(path=path, context=2, horizon=1, **SETS[kind][1], **options)


def frames_in(clips):
    return {frame.tobytes() for index in range(len(clips)) for frame in clips[index]["frames"]}


@every_set
def test_clips_are_as_described_and_no_frame_is_in_two_splits(kind, folders):
    splits, data = small(kind, folders[kind]).open(), small(kind, None).describe()
    for clips in splits.by_name().values():
        found = {name: ((1, *value.shape), value.dtype) for name, value in clips[0].items()}
        assert found == {name: (data.batch_shape(name, 1), "float32") for name in data.fields}
    for one, other in itertools.combinations(splits.by_name().values(), 2):
        assert not frames_in(one) & frames_in(other)
        assert not any(a.overlaps(b) for a in one.spans for b in other.spans)


@every_set
def test_a_copy_elsewhere_is_the_same_data(kind, folders, tmp_path):
    shutil.copytree(folders[kind], tmp_path / "copy", copy_function=shutil.copyfile)
    here, there = (small(kind, path).open() for path in (folders[kind], tmp_path / "copy"))
    assert here.train.spans == there.train.spans


@every_set
def test_validating_on_the_test_set_frees_the_validation_data_and_says_so(kind, folders):
    plain, leaky = (small(kind, folders[kind], validate_on_test=on).open() for on in (False, True))
    assert frames_in(leaky.validation) == frames_in(leaky.test) == frames_in(plain.test)
    assert frames_in(leaky.train) > frames_in(plain.train)
    assert "scores flatter" in leaky.notes[-1]


@every_set
def test_each_set_recognises_itself_alone(kind, folders, tmp_path):
    layouts.save(tmp_path / "train/a/1.png", layouts.flat(0))
    (tmp_path / "dataset.npz").write_bytes(b"no archive")
    (tmp_path / "CATALOG.csv").write_text("id,title\n")
    others = [tmp_path, tmp_path / "dataset.npz", tmp_path / "absent", tmp_path / ("long" * 100)]
    assert [path for path in (*folders.values(), *others) if kind.recognises(path)] == [
        folders[kind]
    ]


@every_set
def test_an_empty_folder_is_a_users_error(kind, tmp_path):
    with pytest.raises(UserError, match="path: "):
        kind(path=tmp_path).open()


@pytest.mark.parametrize(
    ("kind", "place", "split"),
    [
        (Cityscapes, "leftImg8bit_sequence/train", "train"),
        (HKO7, "radarPNG/2009/05/03", "validation"),
        (KITTI, "kitti_hkl/X_test.hkl", "test"),
        (KTH, "running/person20_running_d1_uncomp", "test"),
        (MovingMNIST, "moving-mnist-train.npz", "train"),
        (SEVIR, "data/vil/2019/A.h5", "train"),
        (TaxiBJ, "BJ14_M32x32_T30_InOut.h5", "test"),
    ],
)
def test_a_forecasts_input_is_decoded_as_training_was(kind, place, split, folders):
    splits = small(kind, folders[kind]).open()
    context = context_from_file(folders[kind] / place, splits.description, InputOptions()).frames
    context = context[0] if context.ndim == 5 else context
    clips = splits.by_name()[split]
    ends = [clips[index]["frames"][-2:] for index in range(len(clips))]
    assert any(np.nanmax(np.abs(context - end)) < 1e-5 for end in ends)


def test_frames_are_decoded_when_first_used_and_again_if_edited(tmp_path, monkeypatch):
    for n in range(70):
        layouts.save(tmp_path / f"{n}.bmp", layouts.flat(n))
    decoded, read_frame = [], large.read_frame
    monkeypatch.setattr(large, "read_frame", lambda f: decoded.append(f) or read_frame(f))

    def shades(start, stop):
        files = large.FrameFiles("a", [(n, str(tmp_path / f"{n}.bmp")) for n in range(70)])
        return layouts.shades({"frames": files.pictures((4, 4)).read(start, stop)})

    assert shades(60, 70) == shades(60, 70) == list(range(60, 70))
    assert sorted(int(file.stem) for file in decoded) == list(range(32, 70))
    layouts.save(tmp_path / "64.bmp", layouts.flat(200))
    os.utime(tmp_path / "64.bmp", (1, 1))
    assert shades(63, 66) == [63, 200, 65]
    (tmp_path / "5.bmp").write_bytes(b"")
    with pytest.raises(UserError, match=r"5.bmp is empty"):
        shades(0, 1)


def test_a_declared_leak_is_scored_with_a_note_and_cannot_pass_as_a_clean_split(folders, tmp_path):
    data = {"type": "human36m", "path": str(folders[Human36M]), "protocol": "openstl"}
    recipe = {
        "data": data | {"size": [16, 16], "context": 1, "horizon": 1},
        "model": {"type": "convlstm", "filters": 2, "layers": 1},
        "train": {"steps": 1, "batch_size": 1},
        "eval": {"metrics": ["mse"]},
    }
    run = vp_keras.train(recipe, output=tmp_path / "run")
    assert "scores flatter" in run.folder.scores.read_text()
    with pytest.raises(UserError, match="has frames from the train split"):
        run.evaluate("data.protocol=mim")
