"""The comparison that chose what `vpk init` writes."""

import json

import pytest

from benchmarks import compare
from vp_keras import registry
from vp_keras.recipes import Recipe


def test_every_named_predictor_of_frames_alone_takes_part():
    models = {name: registry.load("models", name) for name in registry.names("models")}
    wanted = {
        name
        for name, model in models.items()
        if model.task == "prediction" and set(model.needs) <= {"frames", "valid"}
    }
    assert sorted(compare.MODELS) == sorted(wanted - {"recurrent"})


@pytest.mark.parametrize("data", compare.DATA)
def test_models_differ_in_nothing_but_themselves_and_their_optimisers(data):
    found = []
    for model in compare.MODELS:
        _, resolved = Recipe(compare.settings(data, model)).build()
        assert (resolved["data"]["type"], resolved.pop("model")["type"]) == (data, model)
        for own in ("batch_size", "optimizer", "clip_norm"):
            del resolved["train"][own]
        found.append(resolved)
    assert all(each == found[0] for each in found)


def test_steps_fill_the_time_and_a_model_is_timed_once(tmp_path, monkeypatch):
    assert compare.budget(10, 0.35) == ["train.steps=1710", "train.checkpoint_every=342"]
    (file := tmp_path / "steps.json").write_text('{"mim": 0.5}')
    clock = iter([9.0, 0.3, 0.25, *[0.4] * compare.ROUNDS])
    monkeypatch.setattr(compare, "stepper", lambda recipe: None)
    monkeypatch.setattr(compare.timeit, "timeit", lambda step, number: next(clock))
    assert compare.calibrate(["mim", "tau"], file) == {"mim": 0.5, "tau": 0.25}
    assert json.loads(file.read_text()) == {"mim": 0.5, "tau": 0.25}


def test_the_table_is_ordered_by_validation_alone(tmp_path):
    def scores(mse, persistence):
        ours, theirs = ({"mse": each, "psnr": 20, "ssim": 0.5} for each in (mse, persistence))
        return json.dumps({"metrics": ours, "baselines": {"persistence": theirs}})

    for name, validation, test in (("a", 0.3, 0.1), ("b", 0.1, 0.4)):
        (tmp_path / name).mkdir()
        (tmp_path / name / "validation.json").write_text(scores(validation, 0.2))
        (tmp_path / name / "scores.json").write_text(scores(test, 0.05))
    assert compare.table([tmp_path / "a", tmp_path / "b"]).splitlines()[2:] == [
        "| b | 0.10000 | 0.40000 | 20.00 | 0.500 |",
        "| persistence | 0.20000 | 0.05000 | 20.00 | 0.500 |",
        "| a | 0.30000 | 0.10000 | 20.00 | 0.500 |",
    ]
