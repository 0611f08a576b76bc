"""Run folders whose forecasts come from NumPy, through the real scoring."""

import io
from html.parser import HTMLParser
from types import SimpleNamespace

import numpy as np
from PIL import Image

from tests.evaluation.test_scoring import rain, setting
from vp_keras.data import Dataset
from vp_keras.evaluation.scoring import score
from vp_keras.metrics import CSI, MSE
from vp_keras.recipes.sections import Eval
from vp_keras.runs import evidence
from vp_keras.runs.folder import RunFolder


def scripted_evidence(frames, offset=1.0, stochastic=False, **options):
    """Of a forecast that adds `offset` to the last frame, and if stochastic some noise."""
    inference, splits = setting(
        frames, lambda last, seed: last + offset + stochastic * np.sin(seed)
    )
    inference.stochastic = stochastic
    inference.model = SimpleNamespace(
        data=inference.data,
        model=SimpleNamespace(pictures={}, multiple=1),
        explain=lambda: None,
        count_params=lambda: 1,
    )
    settings = Eval(**{"metrics": [MSE(), CSI(20)]} | options)
    return score(inference, splits, settings).evidence(), inference.data


def scripted_run(path, frames=None, data=None, **options):
    """Its weights do not load, so it cannot be scored again."""
    found, description = scripted_evidence(rain() if frames is None else frames, **options)
    folder = RunFolder(path)
    recipe = {"data": {"type": "arrays", "path": data and str(data)}, "model": {"type": "none"}}
    folder.create(recipe, description, {"train": [], "validation": []})
    folder.weights.write_bytes(b"weights")
    folder.history.write_text("step,loss,val_mse\n10,0.5,300\n20,0.25,200\n")
    evidence.store(folder, found, Dataset(data))
    return path


def pixels(film):
    """uint8 `(T, H, W, 3)`."""
    strip = np.asarray(Image.open(io.BytesIO(film.png)).convert("RGB"))
    return strip.reshape(film.count, -1, *strip.shape[1:])


class Page(HTMLParser):
    """A report's visible `text`, and the `rows` of its table of scores: label, rank and scores."""

    def __init__(self, path):
        super().__init__()
        self.html, self.text, self.rows = path.read_text(encoding="utf-8"), "", []
        self._into, self._row = None, None
        self.feed(self.html)
        self.text = " ".join(self.text.split())

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        self._into = "nothing" if tag in ("script", "style") else attributes.get("class", "")[:4]
        if tag == "tr" and "data-series" in attributes:
            self.rows.append(row := {"name": "", "rank": "", "scores": {}})
            self._row = row
        if self._row and "data-score" in attributes:
            self._row["scores"][attributes["data-score"]] = float(attributes["data-value"])

    def handle_endtag(self, tag):
        self._into, self._row = None, None if tag == "tr" else self._row

    def handle_data(self, data):
        if self._row and self._into in self._row:
            self._row[self._into] = data
        if self._into != "nothing":
            self.text += data

    def ranks(self):
        return [(row["name"], row["rank"]) for row in self.rows]

    def scores(self, name):
        return next(row["scores"] for row in self.rows if row["name"] == name)
