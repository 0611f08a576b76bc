import dataclasses
import json
import os
import shutil

import numpy as np
import pytest
from selenium import webdriver
from selenium.webdriver import Keys
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

import vp_keras
from tests.classification.test_scores import DATA, METRICS, Echo, Plain
from tests.evaluation.test_scoring import rain
from tests.reporting.scripted import pixels, scripted_run
from tests.samples import vpk
from vp_keras.data import Dataset, Splits
from vp_keras.evaluation.inference import Inference
from vp_keras.evaluation.scoring import score
from vp_keras.models import InUnits
from vp_keras.recipes.sections import Eval
from vp_keras.runs import evidence
from vp_keras.runs.folder import RunFolder

pytestmark = pytest.mark.usefixtures("direct_convolution")

FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --window-size=1280,900"
)
MARKUP = "\"'><img src=x onerror=document.title=1>{{7*7}}<!--"
CLOSING = "</title></script></svg><b>bold</b>"


@pytest.fixture(scope="module")
def browser():
    chromium, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (chromium and driver):
        stop = pytest.fail if os.environ.get("VPK_REQUIRE_BROWSER") else pytest.skip
        stop("needs chromium and chromedriver on PATH")
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    for flag in (*FLAGS.split(), "--host-resolver-rules=MAP * ~NOTFOUND"):
        options.add_argument(flag)
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as opened:
        yield opened


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a report with every part unfolded. Afterwards there was no error and no request."""
    page = tmp_path / "report.html"

    def open_report(*runs):
        browser.get(vp_keras.report(runs, output=page).as_uri())
        browser.execute_script("document.querySelectorAll('details').forEach(d => d.open = true)")
        drawn = "c => c.getContext('2d').getImageData(c.width - 1, c.height - 1, 1, 1).data[3]"
        shown = "[...document.querySelectorAll('.group:not([hidden]) canvas')]"
        until(browser, lambda: browser.execute_script(f"return {shown}.every({drawn})"))

    browser.get_log("performance")
    yield open_report
    # Chromium has advice for these tests, which read pixels back.
    assert [
        line for line in browser.get_log("browser") if "getImageData" not in line["message"]
    ] == []
    events = (json.loads(entry["message"])["message"] for entry in browser.get_log("performance"))
    urls = {e["params"]["request"]["url"] for e in events if "request" in e["params"]}
    assert {url for url in urls if not url.startswith(("data:", "chrome:"))} == {page.as_uri()}


def until(browser, condition):
    WebDriverWait(browser, 30, poll_frequency=0.05).until(lambda _: condition())


def find(browser, selector):
    return browser.find_elements(By.CSS_SELECTOR, selector)


def texts(browser, selector):
    script = "return [...document.querySelectorAll(arguments[0])].map(e => e.textContent.trim())"
    return browser.execute_script(script, selector)


def test_the_numbers_are_those_of_vpk_eval(browser, visit, trained):
    visit(trained / "run")
    scores = json.loads(vpk("eval", trained / "run", "--json").stdout)
    for kind, expected in (
        ("run", scores["metrics"]),
        ("baseline", scores["baselines"]["persistence"]),
    ):
        cells = find(browser, f"#scores .{kind} [data-score]")
        shown = {cell.get_attribute("data-score"): float(cell.text) for cell in cells}
        assert shown == pytest.approx(expected, rel=1e-4)
    assert len(find(browser, "#leads polyline")) == 2 * len(scores["by_lead"])


def test_the_slider_the_tabs_and_the_button_show_the_right_frames(browser, visit, tmp_path):
    runs = [scripted_run(tmp_path / str(n), rain(side=4), offset=10 * n) for n in range(4)]
    scenes = evidence.read(RunFolder(runs[2])).evidence.spaced
    visit(*runs)
    slider, play = find(browser, "#clips input")[0], find(browser, "#clips .play")[0]
    corners = (
        "const c = document.querySelector('.group:not([hidden]) [data-series=\"2\"] canvas');"
        "const at = (x, y) => [...c.getContext('2d').getImageData(x, y, 1, 1).data].slice(0, 3);"
        "return [at(0, 0), at(c.width - 1, c.height - 1)]"
    )

    def wait_for(film, frame):
        expected = pixels(film)[frame, [0, -1], [0, -1]].tolist()
        until(browser, lambda: browser.execute_script(corners) == expected)

    truth, forecast, _ = scenes[0].films
    wait_for(forecast, 1)
    slider.send_keys(Keys.HOME)
    wait_for(truth, 0)
    assert texts(browser, "#clips output")[0] == "context 1"
    find(browser, "#clips .tab")[2].click()
    truth, forecast, _ = scenes[2].films
    wait_for(truth, 0)
    play.click()
    wait_for(forecast, 0)
    wait_for(truth, 1)
    slider.send_keys(Keys.HOME)
    assert play.text == "Play"


def test_names_and_units_stay_text(browser, visit, tmp_path):
    run = scripted_run(tmp_path / (MARKUP + os.fsdecode(b"\xff")))
    file = run / "evidence.json"
    odd = json.dumps(CLOSING + MARKUP)
    for word in ("dBZ", "persistence", "Clip 1", "context 1", "csi_20"):
        file.write_text(file.read_text().replace(f'"{word}"', odd.replace("bold", word)))
    visit(run)
    assert browser.title.startswith(MARKUP)
    assert texts(browser, "h1") == texts(browser, "#training svg title") == [MARKUP]
    for selector, word in {
        "#clips .legend > span": "dBZ",
        "#leads svg title": "persistence",
        "#clips .title b": "Clip 1",
        "#scores thead th": "csi_20",
    }.items():
        assert CLOSING.replace("bold", word) + MARKUP in texts(browser, selector)
    find(browser, "#clips input")[0].send_keys(Keys.HOME)
    assert texts(browser, "#clips output")[0] == CLOSING.replace("bold", "context 1") + MARKUP
    assert not find(browser, "img[src=x], b b")
    assert len(find(browser, "script")) == 2


def test_a_classifier_shows_its_answers(browser, visit, tmp_path):
    data = dataclasses.replace(DATA, classes=("plain", MARKUP, CLOSING))
    clips = Plain(
        [[0.7, 0.2, 0.1], [0.1, 0.3, 0.6], [0.0, 0.1, 0.9], [0.5, 0.4, 0.1]], [0, 1, 2, 1]
    )
    inference, splits = Inference(InUnits(Echo(), data), 4), Splits(data, clips, clips, clips)
    folder = RunFolder(scripted_run(tmp_path / "run"))
    folder.create({"model": {"type": "echo"}}, data, {})
    evidence.store(folder, score(inference, splits, Eval(METRICS)).evidence(), Dataset())
    visit(folder.path)
    counts = np.array(texts(browser, ".confusion td"), int).reshape(3, 3)
    assert counts.tolist() == [[1, 0, 0], [1, 0, 1], [0, 0, 1]]
    assert texts(browser, ".confusion tbody th") == ["1. plain", f"2. {MARKUP}", f"3. {CLOSING}"]
    assert texts(browser, "#runs .title b") == ["Video 3", "Video 1", "Video 2", "Video 4"]
    wrong = f"✗ {CLOSING}, 60% (truth 30%)"
    assert texts(browser, ".verdicts small")[:2] == ["✓ plain, 70%", wrong]


def test_a_restorer_plays_beside_its_input(browser, visit, restorer_folders):
    visit(restorer_folders / "3")
    labels = texts(browser, "#clips .group:first-child figcaption")
    assert [labels[0], labels[2]] == ["original", "compressed"]
    assert "Ranked by delta_psnr" in texts(browser, "#scores .aside")[0]


def test_a_stochastic_model_shows_its_samples_and_pictures(browser, visit, robot_folder):
    visit(robot_folder)
    assert {"sample 3", "spread of 8", "bright", "dark"} <= set(texts(browser, "#runs figcaption"))
