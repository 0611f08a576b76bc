import json
import shutil
import subprocess
import sys

import numpy as np
import pytest

import vp_keras
from tests.evaluation.test_scoring import rain
from tests.reporting.scripted import Page, scripted_run
from tests.runs.test_stored_runs import STORED
from tests.samples import snapshot, vpk
from vp_keras import UserError
from vp_keras.evaluation import Constant
from vp_keras.metrics import CSI, MAE, MSE, Bias
from vp_keras.reporting import charts, stages
from vp_keras.reporting.privacy import Pathless
from vp_keras.runs import evidence
from vp_keras.runs.folder import RunFolder

pytestmark = pytest.mark.usefixtures("direct_convolution")


@pytest.fixture
def report(tmp_path):
    def write(*runs, **options):
        return Page(vp_keras.report(runs, output=tmp_path / "report.html", **options))

    return write


def test_runs_are_ranked_among_their_baselines(tmp_path, report):
    frames = rain(1)[:, :1] / 5 + np.float32([0, 0, 20, 20]).reshape(4, 1, 1, 1)
    runs = [
        scripted_run(tmp_path / name, frames, offset=offset)
        for name, offset in {"far": -0.5, "near": 17, "twin": 17, "over": 30}.items()
    ]
    page = report(*runs)
    order = [("near", "1"), ("twin", "1"), ("over", "3"), ("persistence", ""), ("far", "4")]
    assert page.ranks() == order
    assert [page.scores(name)["mse"] for name in ("near", "over", "persistence")] == pytest.approx(
        [9, 100, 400]
    )
    assert report(*runs, rank_by="csi_20").ranks()[0] == ("over", "1")
    with pytest.raises(UserError, match="Did you mean 'mse'"):
        report(*runs, rank_by="mes")


def test_runs_are_ranked_by_a_score_that_all_have_and_that_has_a_direction(tmp_path, report):
    one = scripted_run(tmp_path / "one", metrics=[Bias(20), MSE(), MAE()])
    two = scripted_run(tmp_path / "two", metrics=[Bias(20), MAE()], baselines=[Constant(0)])
    page = report(one, two)
    assert "Ranked by mae" in page.text
    assert "mse" in page.scores("persistence") and "mse" not in page.scores("two")
    assert len(page.rows) == 4


def test_a_model_that_diverged_has_no_rank(tmp_path, report):
    page = report(scripted_run(tmp_path / "nan", offset=np.nan), scripted_run(tmp_path / "fine"))
    assert page.ranks()[-1] == ("nan", "")


@pytest.mark.parametrize(
    ("options", "line"),
    [
        ({"frames": rain()[::-1] + 1}, "fingerprint of the clips: "),
        ({"frames": rain(side=12)}, "frame shape: [16, 16, 1] in a; [12, 12, 1] in b"),
        ({"split": "validation"}, "split: test in a; validation in b"),
        ({"clips": 3}, "number of clips: 7 in a; 3 in b"),
        ({"samples": 2}, "samples: 1 in a; 2 in b"),
        ({"convention": "openstl"}, "convention: default in a; openstl in b"),
        ({"metrics": [CSI(30)]}, "csi's thresholds: [20] in a; [30] in b"),
    ],
)
def test_different_protocols_are_refused_by_name(tmp_path, options, line):
    runs = scripted_run(tmp_path / "a"), scripted_run(tmp_path / "b", **options)
    result = vpk("report", *runs, "-o", tmp_path / "report.html")
    assert result.exit_code == 2
    assert line in result.stderr
    assert not (tmp_path / "report.html").exists()


def test_another_seed_or_batch_size_is_the_same_protocol(tmp_path, report):
    runs = scripted_run(tmp_path / "a"), scripted_run(tmp_path / "b", seed=3, batch_size=1)
    assert dict(report(*runs).ranks()) == {"a": "1", "b": "1", "persistence": ""}


def test_different_tasks_are_refused(report):
    with pytest.raises(UserError, match="prediction in 1-mim; classification in 3-cpnet_toy"):
        report(STORED / "1-mim", STORED / "3-cpnet_toy")


def test_stored_scores_need_no_tensorflow_and_no_run_is_changed(trained, tmp_path):
    before = snapshot(trained)
    code = "import sys, vp_keras; vp_keras.report(sys.argv[1], output=sys.argv[2]); "
    code += "sys.exit('keras' in sys.modules)"
    subprocess.run([sys.executable, "-c", code, trained / "run", tmp_path / "r.html"], check=True)
    stored = json.loads((trained / "run" / "scores.json").read_text())
    assert Page(tmp_path / "r.html").scores("run") == stored["metrics"]
    assert snapshot(trained) == before


def test_data_is_known_by_its_content(tmp_path, report):
    """A run of format 2 holds no evidence, and has its data inside it."""
    here, moved = (shutil.copytree(STORED / "2-radar", tmp_path / name) for name in ("a", "b"))
    run = vp_keras.load(here)
    evidence.store(run.folder, run.score().evidence(), run._dataset)
    page = report(here, moved)
    assert dict(page.ranks()) == {"a": "1", "b": "1", "persistence": ""}
    old = json.loads((here / "scores.json").read_text())["metrics"]
    assert page.scores("b") == pytest.approx(old, rel=1e-4)

    np.save(here / "radar.npy", 200 - np.load(here / "radar.npy").clip(0, 200))
    with pytest.raises(UserError, match=r"fingerprint of the clips: \w+ in a; \w+ in b"):
        report(here, moved)


def test_overrides_score_every_run_anew(tmp_path):
    run, output = STORED / "2-radar", tmp_path / "report.html"
    assert vpk("report", run, "data.horizon=1", "-o", output).stdout == f"{output}\n"
    both_leads = json.loads((run / "scores.json").read_text())["metrics"]["mse"]
    assert "2 → 1" in Page(output).text
    assert Page(output).scores("2-radar")["mse"] != pytest.approx(both_leads)
    result = vpk("report", scripted_run(tmp_path / "a"), "eval.clips=1", "-o", output)
    assert (result.exit_code, "a cannot be scored so" in result.stderr) == (2, True)


def test_what_is_stale_or_gone_is_said_and_no_path_is_given_away(tmp_path, report):
    home = tmp_path / "Ann Other" / "secret"
    home.mkdir(parents=True)
    names = "gone", "touched", "retrained", "old", "imported"
    for name in names:
        (home / f"{name}.npy").touch()
    runs = [scripted_run(home / name, data=home / f"{name}.npy") for name in names]
    _, _, retrained, old, imported = map(RunFolder, runs)
    (home / "gone.npy").unlink()
    (home / "touched.npy").write_bytes(b"other")
    for folder in (retrained, old):
        folder.scores.write_text(json.dumps(evidence.read(folder).evidence.scores))
    retrained.weights.write_bytes(b"other")
    old.evidence.write_text("{")
    imported.history.unlink()
    imported.origin.write_text("{}")

    page = report(*runs)
    ranked = {name for name, rank in page.ranks() if rank}
    assert ranked == {"gone", "touched", "imported"}
    assert page.scores("old") == page.scores("gone") and not page.scores("retrained")
    for remark in (
        "gone Its data is gone.",
        "touched Its scores and clips are from before its data changed.",
        "retrained It has no scores or clips. It cannot be scored now: recipe.yaml has",
        "old It is not ranked",
        "imported It was imported",
        "path: gone.npy",
    ):
        assert remark in page.text
    for private in ("Ann", "secret", tmp_path.name):
        assert private not in page.html


def test_a_relative_path_keeps_a_folder_that_is_named_like_a_known_one():
    pathless = Pathless([], ["data.path=/my data/videos"])
    relative = ["kth/my data/a.mp4", "../my data/a.mp4"]
    assert pathless([*relative, "in /my data/a.mp4"]) == [*relative, "in a.mp4"]


def test_a_run_of_format_1_without_its_data_shows_what_it_has(tmp_path, report):
    run = shutil.copytree(STORED / "1-mim", tmp_path / "old")
    recipe = run / "recipe.yaml"
    recipe.write_text(recipe.read_text().replace("data:\n", "data:\n  moved: away\n", 1))
    page, stored = report(run), json.loads((run / "scores.json").read_text())
    assert page.scores("old") == stored["metrics"]
    assert page.scores("persistence") == stored["baselines"]["persistence"]
    assert all(words in page.text for words in ("Not ranked", "By lead time", "Training"))


def test_runs_of_one_name_are_told_apart_and_one_run_is_shown_once(tmp_path, report):
    one, two = (scripted_run(tmp_path / seed / "run") for seed in "12")
    page = report(one, two, tmp_path / "2" / ".." / "1" / "run")
    assert sorted(name for name, rank in page.ranks() if rank) == ["1/run", "2/run"]


def test_only_a_report_is_replaced(tmp_path):
    run, mine = scripted_run(tmp_path / "run"), tmp_path / "mine.html"
    mine.write_text("<!DOCTYPE html><p>Mine")
    (tmp_path / "folder.html").mkdir()
    before = snapshot(tmp_path)
    for output in (mine, tmp_path / "folder.html", run / "recipe.yaml", tmp_path / "new.pdf"):
        assert vpk("report", run, "-o", output).exit_code == 2
    assert "not a run folder" in vpk("report", tmp_path, "-o", tmp_path / "r.html").stderr
    assert "1 to 100 runs" in vpk("report", *[run] * 101, "-o", tmp_path / "r.html").stderr
    assert snapshot(tmp_path) == before
    for _ in range(2):
        assert vpk("report", run, "-o", tmp_path / "r.html").exit_code == 0


def test_pictures_shrink_to_their_limit(tmp_path, report, monkeypatch):
    run = scripted_run(tmp_path / "run", rain(side=64))
    assert "with loss" not in (exact := report(run)).text
    monkeypatch.setattr(stages, "MOST_BYTES", 20_000)
    small = report(run)
    held = small.html.partition('id="pictures">')[2].partition("</script>")[0]
    assert sum(map(len, json.loads(held))) <= 20_000
    assert "with loss" in small.text
    assert small.html.count("<canvas") == exact.html.count("<canvas")


@pytest.mark.parametrize(
    "values", [[0.0], [0.1, 0.1], [-3, 7.5], [1e-9, 1e9], [0.001, 0.04], [1868.1, 1868.9]]
)
def test_a_chart_keeps_its_points_and_ticks_in_the_picture(values):
    chart = charts.chart("", "", [charts.Line("", "0", charts.numbered(values))], may_log=True)
    places = [y for _, y in chart.lines[0].points]
    assert places == sorted(places, reverse=True)
    assert all(charts.TOP <= y <= charts.BOTTOM for y in places)
    assert 2 <= len(ticks := chart.y.ticks()) <= 10
    assert all(chart.y(float(text)) == pytest.approx(y, abs=0.2) for y, text in ticks)
