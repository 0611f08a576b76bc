"""The few clips that are kept from scoring, to be looked at."""

import hashlib
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from vp_keras.description import Description
from vp_keras.pictures.films import Scene, Track

SPACED = 4
EXTREMES = 3


def spaced_places(count: int) -> set[int]:
    """The middles of equal parts of `count` clips."""
    return {(2 * part + 1) * count // (2 * SPACED) for part in range(SPACED)}


class Sketch(NamedTuple):
    """A scene that is yet to be drawn."""

    title: str
    note: str
    steps: list[str]
    tracks: list[Track]

    def scene(self, data: Description) -> Scene:
        return Scene(self.title, self.note, self.steps, [each.film(data) for each in self.tracks])


class Gallery:
    """Keeps evenly spaced clips, the best and the worst, and a fingerprint of them all.

    Attributes:
        places: Of the evenly spaced ones, among `count` clips.
        own: Scenes that belong to this model alone.
    """

    def __init__(self, count: int) -> None:
        self.places = spaced_places(count)
        self.spaced: list[Sketch] = []
        self.own: list[Sketch] = []
        self._best: list[tuple[float, Sketch]] = []
        self._worst: list[tuple[float, Sketch]] = []
        self._offered = 0
        self._digest = hashlib.sha256()

    def note(self, *arrays: np.ndarray) -> None:
        """Adds what is about to be scored to the fingerprint."""
        for array in arrays:
            self._digest.update(np.ascontiguousarray(array).data)

    @property
    def fingerprint(self) -> str:
        """The same for the same clips, wherever their files are and whatever they are named."""
        return self._digest.hexdigest()[:16]

    def offer(
        self, sketch: Callable[[], Sketch], badness: float, spaced: bool, trivial: bool = False
    ) -> None:
        """Calls `sketch` if the clip is one to keep. A `trivial` one is never among the best."""
        self._offered += 1
        badness = math.inf if math.isnan(badness) else badness
        rivals = [(self._worst, -badness)] + [(self._best, badness)] * (not trivial)
        joined = [(kept, key) for kept, key in rivals if len(kept) < EXTREMES or key < kept[-1][0]]
        if not (joined or spaced):
            return
        made = sketch()
        self.spaced += [made] * spaced
        for kept, key in joined:
            kept[:] = sorted([*kept, (key, made)], key=lambda entry: entry[0])[:EXTREMES]

    def extremes(self) -> tuple[list[Sketch], list[Sketch]]:
        """The best clips and the worst, each from the most extreme. No clip is among both."""
        most = self._offered // 2
        worst = [sketch for _, sketch in self._worst[:most]]
        best = [sketch for _, sketch in self._best if all(sketch is not bad for bad in worst)]
        return best[:most], worst
