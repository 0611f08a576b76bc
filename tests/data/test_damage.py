import dataclasses

import numpy as np
import pytest

import vp_keras
from tests.data.augmenting import augmented
from vp_keras import UserError
from vp_keras.data import Clips, Dataset, Splits
from vp_keras.data.damage import DropFrames, Occlude
from vp_keras.data.transforms import Flip, Reverse
from vp_keras.description import Description
from vp_keras.recipes import Recipe

WHITE = np.ones((8, 4, 6, 1), "float32")


class White(Clips):
    def __init__(self):
        self.spans = []

    def __len__(self):
        return 60

    def __getitem__(self, index):
        return {"frames": WHITE}


class Whites(Dataset):
    pictures = True

    def open(self):
        data = Description.of_frames((4, 6, 1), context=6, horizon=2, pictures=self.pictures)
        return Splits(data, White(), White(), White())


def damaged(*damage):
    clips = Whites(damage=list(damage)).splits().test
    return np.stack([clips[index]["frames"] for index in range(len(clips))])


def gaps(clips):
    return [tuple(np.flatnonzero(~clip.any((1, 2, 3)))) for clip in clips]


def test_dropped_frames_lie_anywhere_that_they_may():
    assert set(gaps(damaged(DropFrames()))) == {(1,), (2,), (3,), (4,), (5,)}
    kept = {"keep_first": 2, "keep_last": 1}
    assert set(gaps(damaged(DropFrames(2, **kept)))) == {(2, 3), (3, 4)}
    assert set(gaps(damaged(DropFrames(2, adjacent=False, **kept)))) == {(2, 3), (3, 4), (2, 4)}
    assert 35 < gaps(damaged(DropFrames(chance=0.25))).count(()) < 55


def test_an_occluder_is_one_rectangle_in_adjacent_frames_of_the_context():
    lost = [np.argwhere(clip == 0)[:, :3] for clip in damaged(Occlude((0.5, 0.5), count=4))]
    assert {(len(each), *np.ptp(each, axis=0) + 1) for each in lost} == {(24, 4, 2, 3)}
    assert np.concatenate(lost).min(0).tolist() == [0, 0, 0]
    assert np.concatenate(lost).max(0).tolist() == [5, 3, 5]


def test_held_out_clips_always_lose_the_same_and_training_ones_do_not():
    np.testing.assert_array_equal(*(damaged(DropFrames(), Occlude()) for _ in range(2)))
    splits = Whites(damage=[DropFrames()]).splits()
    one, again, other = (
        gaps(splits.train.draw(60 * epoch, seed)["frames"] for epoch in range(9))
        for seed in (0, 0, 1)
    )
    assert one == again != other
    assert len(set(one)) > 1
    assert splits.test[0]["complete"].all() and WHITE.all()
    assert splits.description.inputs({"frames": WHITE, "complete": WHITE}).keys() == {"frames"}


def test_physical_data_loses_its_values_to_no_data(monkeypatch):
    monkeypatch.setattr(Whites, "pictures", False)
    assert (np.isnan(damaged(DropFrames())).sum((1, 2, 3, 4)) == 24).all()


def test_as_an_augmentation_it_draws_for_each_clip_and_repeats():
    one, again = (augmented({"frames": WHITE}, DropFrames(), count=64)["frames"] for _ in range(2))
    assert set(gaps(one)) == {(t,) for t in range(1, 7)}
    np.testing.assert_array_equal(one, again)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (DropFrames(6, keep_first=0), "keep at least 1"),
        (Occlude(count=7), "7 frames of a context of 6"),
        (Occlude((1, 1)), "all of the context"),
        (Flip(), "belong in train.augment"),
    ],
)
def test_damage_that_cannot_be_done_is_refused(damage, message):
    with pytest.raises(UserError, match=f"damage: .*{message}"):
        damaged(damage)


def test_damaged_clips_are_not_played_backwards():
    with pytest.raises(UserError, match="complete"):
        Reverse().check(Whites(damage=[DropFrames()]).splits().description)


@pytest.mark.parametrize("damage", [DropFrames(), Occlude()])
def test_pairs_for_restoration_are_not_damaged(damage):
    data = Whites().open().description
    pairs = dataclasses.replace(data, fields=data.fields | {"clean": data.fields["frames"]})
    with pytest.raises(UserError, match="degraded and clean frames alike"):
        damage.check(pairs)


def test_any_run_can_be_scored_under_damage(trained):
    run, last = vp_keras.load(trained / "run"), "data.damage={type: drop_frames, keep_first: 2}"
    scores = run.evaluate(last, "eval.metrics=[mse]", "eval.baselines={type: constant, value: 0}")
    assert scores["baselines"]["persistence"] == scores["baselines"]["constant_0"]
    assert "damaged" in scores["protocol"]["notes"][-1]
    assert Recipe(run.folder.recipe).build()[1]["data"]["damage"] is None


def test_init_writes_no_recipe_whose_damage_training_would_refuse(tmp_path):
    np.save(data := tmp_path / "a.npy", np.random.default_rng(0).random((9, 4, 16, 16)))
    given = "data.axes=NTHW", "data.damage=[{type: drop_frames, count: 4}]"
    with pytest.raises(UserError, match="would lose 4 frames"):
        vp_keras.init(data, *given, output=tmp_path / "recipe.yaml", model="convlstm")
    assert not (tmp_path / "recipe.yaml").exists()
