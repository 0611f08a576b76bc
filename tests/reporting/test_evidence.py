import dataclasses
import os

import numpy as np
import pytest

from tests.evaluation.test_scoring import rain
from tests.reporting.scripted import pixels, scripted_evidence
from vp_keras.data import Dataset
from vp_keras.data.compressed import Compressed
from vp_keras.description import Description
from vp_keras.pictures import films
from vp_keras.pictures.sheets import NO_DATA
from vp_keras.recipes import Recipe
from vp_keras.runs import evidence
from vp_keras.runs.folder import RunFolder


def test_the_best_and_worst_clips_are_those_of_least_and_most_error():
    frames = rain(20)
    frames[:, :, :4] = np.nan
    frames[5] = frames[5, :1]  # Nothing changes, so its error of 1 is no feat.
    found, _ = scripted_evidence(frames)
    errors = np.nanmean((frames[:, 1:2] + 1 - frames[:, 2:]) ** 2, axis=(1, 2, 3, 4))
    order = np.argsort(errors)
    assert order[0] == 5
    for scenes, clips in ((found.best, order[1:4]), (found.worst, order[:-4:-1])):
        expected = [(f"Clip {clip + 1}", f"mse {errors[clip]:.3g}") for clip in clips]
        assert [(scene.title, scene.note) for scene in scenes] == expected
    assert [scene.title for scene in found.spaced] == ["Clip 3", "Clip 8", "Clip 13", "Clip 18"]


@pytest.mark.parametrize(("clips", "each"), [(1, 0), (2, 1), (5, 2)])
def test_no_clip_is_among_both_the_best_and_the_worst(clips, each):
    found, _ = scripted_evidence(rain(clips))
    assert len(found.best) == len(found.worst) == each
    assert len({scene.title for scene in found.best + found.worst}) == 2 * each


def test_radar_is_drawn_on_one_scale_with_no_data_set_apart():
    frames = np.zeros((1, 4, 2, 2, 1), "float32")
    frames[0, :, 0, 0, 0] = 0, 30, 60, 0
    frames[0, :, 1, 1] = np.nan
    (scene,) = scripted_evidence(frames, offset=30)[0].spaced
    truth, forecast, persistence = scene.films
    dry, middle, heaviest = (list(films.WEATHER[at]) for at in (0, 3, 6))
    assert pixels(truth)[:, 0, 0].tolist() == [dry, middle, heaviest, dry]
    assert pixels(forecast)[:, 0].tolist() == [[heaviest, middle]] * 2
    assert pixels(persistence)[:, 0].tolist() == [[middle, dry]] * 2
    assert all((pixels(film)[:, 1, 1] == NO_DATA).all() for film in scene.films)
    assert scene.steps[forecast.first] == "forecast +1"
    assert (truth.legend.title, truth.legend.ticks) == ("dBZ", ["0", "15", "30", "45", "60"])


def test_a_rain_rate_has_the_colour_that_its_legend_gives_it():
    facts = {"context": 1, "horizon": 1, "range": (0, 64), "pictures": False, "units": "mm/h"}
    data = Description.of_frames((1, 1, 1), **facts)
    film = films.Track("", np.full((1, 1, 1, 1), 16, "float32")).film(data)
    assert film.legend.ticks == ["0", "4", "16", "36", "64"]
    assert pixels(film).ravel().tolist() == list(films.WEATHER[3])


@pytest.mark.parametrize("shape", [(1080, 1920, 3), (480, 480, 1), (64, 64, 69), (1, 9000, 1)])
def test_a_film_is_small_whatever_the_frames(shape):
    frames = np.broadcast_to(np.float32(0), (50, *shape))[films.shrinking(50, shape)]
    film = films.Track("", frames).film(Description.of_frames(shape, context=1, horizon=1))
    assert frames.size <= 1.05 * films.MOST_VALUES
    assert pixels(film).shape[1] <= films.LARGEST_SIDE


def test_the_fingerprint_follows_every_scored_pixel_and_not_the_model():
    def fingerprint(frames, **options):
        return scripted_evidence(frames, **options)[0].scores["protocol"]["fingerprint"]

    other = rain()
    other[-1, -1, -1, -1] += 1
    assert fingerprint(rain()) == fingerprint(rain(), offset=2, batch_size=1) != fingerprint(other)


def test_training_stores_samples_and_the_models_own_pictures(robot_folder):
    own = {scene.title: scene for scene in evidence.read(RunFolder(robot_folder)).evidence.own}
    assert list(own) == ["samples", "masks", "change", "coarse/heat", "kernel", "copies"]
    labels = "truth", "sample 1", "sample 2", "sample 3", "mean of 8", "spread of 8"
    assert tuple(film.label for film in own["samples"].films) == labels
    frame, bright, dark = (pixels(film).astype(int) for film in own["masks"].films)
    np.testing.assert_allclose(bright, frame, atol=1)
    np.testing.assert_allclose(dark, 255 - frame, atol=1)


def test_a_restorer_shows_the_frames_that_it_was_scored_on(restorer_folders):
    folder = RunFolder(restorer_folders / "1")
    scene = evidence.read(folder).evidence.spaced[0]
    options = Recipe(folder.recipe).tree.plain()["data"]
    (pair, *_) = Compressed(crop=options["crop"], context=options["context"]).open().test.pairs
    original, restored, compressed = (pixels(film)[..., :1] for film in scene.films)
    for shown, video in zip((compressed, original), pair.videos(), strict=True):
        np.testing.assert_array_equal(shown, video[: len(shown)])
    errors = ((x - original.astype(float)) ** 2 for x in (compressed, restored))
    before, after = (each.mean(axis=(1, 2, 3)) for each in errors)
    assert float(scene.note.split()[0]) == pytest.approx(
        10 * np.log10(before / after).mean(), abs=0.1
    )


def test_evidence_survives_its_file_with_names_that_are_not_utf8(tmp_path):
    found, _ = scripted_evidence(rain(2))
    odd = os.fsdecode(b"caf\xe9")
    found = dataclasses.replace(found, own=[dataclasses.replace(found.spaced[0], title=odd)])
    folder = RunFolder(tmp_path)
    for file in (folder.weights, folder.recipe, tmp_path / odd):
        file.touch()
    evidence.store(folder, found, Dataset(tmp_path / odd))
    stored = evidence.read(folder)
    assert stored.evidence == found
    assert [path for path, _ in stored.data] == [tmp_path / odd]


def test_a_listing_changes_with_the_data_but_not_with_runs_and_reports_beside_it(tmp_path):
    (tmp_path / "day").mkdir()
    (tmp_path / "day" / "1.png").write_bytes(b"1")
    (tmp_path / "day" / "up").symlink_to(tmp_path)
    before = evidence.listing(tmp_path)
    (tmp_path / "run").mkdir()
    for name in ("run/manifest.json", "run/recipe.yaml", "report.html", ".DS_Store"):
        (tmp_path / name).touch()
    assert evidence.listing(tmp_path) == before
    os.utime(tmp_path / "day" / "1.png", (0, 0))
    assert evidence.listing(tmp_path) != before
