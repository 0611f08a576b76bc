import csv
import json

import numpy as np
import pytest

import vp_keras
from tests.classification.toy import WAYS, moving_square
from tests.data.files import write_frames
from tests.samples import vpk, write_video
from tests.testing.installing import installed
from vp_keras import UserError

ODD_NAME = "=down\x1b[2J"
ENTRY_POINTS = {"vp_keras.models": {"drift": "tests.classification.toy:Drift"}}


@pytest.fixture(scope="module")
def place(tmp_path_factory):
    folder = tmp_path_factory.mktemp("classified")
    for way in WAYS:
        for number in range(4):
            name = ODD_NAME if way == "=down" else way
            write_video(folder / "videos" / name / f"{number}.mkv", moving_square(way, number))
    clip = "data.size=[12,12]", "data.context=3", "data.frame_stride=2", "data.crop_area=[0.9,1]"
    quick = "train.steps=20", "train.optimizer.learning_rate=0.1", "train.augment=[flip]"
    with installed(tmp_path_factory.mktemp("site"), "toy-classifier", ENTRY_POINTS):
        vp_keras.init(folder / "videos", *clip, *quick, output=folder / "r.yaml", model="drift")
        vp_keras.train(folder / "r.yaml", output=folder / "run")
        yield folder


@pytest.fixture(scope="module")
def run(place):
    return vp_keras.load(place / "run")


def test_the_recipe_that_init_writes_learns_the_classes(place):
    scores = json.loads((place / "run" / "scores.json").read_text())
    assert scores["metrics"]["top1"] == 1
    assert scores["baselines"]["majority"]["top1"] == pytest.approx(1 / 3)
    assert scores["confusion"]["counts"] == np.eye(3).tolist()


def test_prediction_prepares_a_video_as_testing_does(place, run):
    assert run.classes == (ODD_NAME, "left", "right")
    truths = [run.predict(place / "videos" / c / "3.mkv")[at] for at, c in enumerate(run.classes)]
    scores = json.loads((place / "run" / "scores.json").read_text())
    assert -np.log(truths).mean() == pytest.approx(scores["metrics"]["cross_entropy"], rel=1e-4)


def test_a_video_its_frames_and_its_arrays_get_one_answer(place, run, tmp_path):
    video = moving_square("left", 1)
    answer = run.predict(place / "videos" / "left" / "1.mkv")
    np.save(tmp_path / "a.npy", video)
    for same in (video, tmp_path / "a.npy", write_frames(tmp_path / "f", video[..., 0])):
        np.testing.assert_allclose(run.predict(same), answer, atol=1e-6)
    both = run.predict(np.stack([video, video[::-1]]) / 255)
    np.testing.assert_allclose(both[0], answer, atol=5e-3)
    assert both.argmax(axis=1).tolist() == [1, 2]


def test_an_array_of_a_clips_length_is_taken_as_it_is(place, run):
    video = place / "videos" / "right" / "0.mkv"
    clip = run.read(video).frames
    direct = run.model.model(clip[None])[0]
    np.testing.assert_allclose(run.predict(clip), direct, atol=1e-6)
    np.testing.assert_allclose(run.predict(video, "data.views=[1,1]"), direct, atol=1e-6)


def test_names_stay_text_wherever_they_are_written(place, run, tmp_path):
    folder = place / "videos" / ODD_NAME
    result = vpk("predict", place / "run", folder / "0.mkv", "-o", tmp_path / "a.json")
    (answer,) = json.loads((tmp_path / "a.json").read_text())
    assert answer["class"] == ODD_NAME
    assert result.stdout.splitlines()[0] == f"{answer['probabilities'][ODD_NAME]:.4f}  =down [2J"

    assert "\x1b" not in run.predict_to(folder, [], tmp_path / "a.csv")
    rows = list(csv.DictReader((tmp_path / "a.csv").read_text().splitlines()))
    assert [row["class"] for row in rows if row["rank"] == "1"] == ["'=down [2J"] * 4
    run.predict_to(folder, [], tmp_path / "a.npy")
    assert np.load(tmp_path / "a.npy")[0, 0] == pytest.approx(float(rows[0]["probability"]), 1e-5)


@pytest.mark.parametrize("name", ["manifest.json", "sources.json", "scores.json", "metrics.csv"])
def test_answers_never_replace_the_runs_records(place, run, name):
    with pytest.raises(UserError, match="records"):
        run.predict_to(place / "videos" / "left" / "0.mkv", [], place / "run" / name)


def test_bad_input_is_refused(place, run, tmp_path):
    for frames, fault in (
        (np.zeros((4, 8, 8)), "is shaped"),
        ([np.zeros((4, 8, 8, 1)), np.zeros((5, 8, 8, 1))], "differ in shape"),
        (np.full((4, 8, 8, 1), np.nan), "NaN"),
        (np.full((4, 8, 8, 1), 200.0), "floats on"),
        (tmp_path / "absent.mp4", "does not exist"),
    ):
        with pytest.raises(UserError, match=fault):
            run.predict(frames)
    with pytest.raises(UserError, match=r"\.csv, \.json, \.npy"):
        run.predict_to(place / "videos", [], tmp_path / "a.mp4")
