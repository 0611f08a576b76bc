"""Films laid out under one slider, and the pictures that the page holds for them."""

import base64
import io
from typing import NamedTuple

from PIL import Image

from vp_keras.pictures.films import Film, Legend, Scene
from vp_keras.reporting.ranking import Row

MOST_BYTES = 20 * 10**6  # Of all films, as the page holds them.
QUALITY = 85
CROWD = 5  # This many tiles give each clip a tab, and more are drawn smaller.


class Tile(NamedTuple):
    film: Film
    picture: int
    size: tuple[int, int]
    label: str
    note: str = ""
    series: str = ""


class Group(NamedTuple):
    """One clip. `verdicts` are the notes of runs that have no film of their own."""

    title: str
    note: str
    steps: list[str]
    tiles: list[Tile]
    verdicts: list[tuple[Row, str]]


class Stage(NamedTuple):
    groups: list[Group]
    tabbed: bool = False

    @property
    def steps(self) -> int:
        return max(len(group.steps) for group in self.groups)

    @property
    def legends(self) -> list[Legend]:
        found = (tile.film.legend for group in self.groups for tile in group.tiles)
        return list({(each.title, *each.ticks): each for each in found if each}.values())

    @property
    def gaps(self) -> bool:
        return any(tile.film.gaps for group in self.groups for tile in group.tiles)


class Reels:
    """Holds each distinct film once, however many tiles show it."""

    def __init__(self) -> None:
        self._numbers: dict[tuple[bytes, int], int] = {}

    def side_by_side(self, rows: list[Row]) -> Stage:
        """The evenly spaced clips: the truth, then each run, then the baselines."""
        groups = []
        spaced = (row.entry.evidence.spaced for row in rows if row.entry and row.entry.evidence)
        for scenes in zip(*spaced, strict=False):
            shared = {f.label: f for scene in scenes[::-1] for f in scene.films if f.shared}
            side = 192 if len(rows) + len(shared) <= CROWD else 128
            truth, *baselines = (self._tile(film, side) for film in shared.values())
            tiles, verdicts = [], []
            for row, scene in zip(rows, scenes, strict=True):
                if own := next((film for film in scene.films if not film.shared), None):
                    tile = self._tile(own, side)
                    tiles.append(tile._replace(label=row.label, note=scene.note, series=row.series))
                else:
                    verdicts.append((row, scene.note))
            first = scenes[0]
            groups.append(
                Group(first.title, "", first.steps, [truth, *tiles, *baselines], verdicts)
            )
        return Stage(groups, tabbed=len(groups) > 1 and len(groups[0].tiles) >= CROWD)

    def alone(self, scenes: list[Scene], prefix: str = "") -> list[Group]:
        return [
            Group(prefix + scene.title, scene.note, scene.steps, tiles, [])
            for scene in scenes
            for tiles in [[self._tile(film, 128) for film in scene.films]]
        ]

    def pictures(self) -> tuple[list[str], int]:
        """Returns a URL for each film, and 0 if they are exact or else how many times smaller."""
        urls, shrink = [data_url(png) for png, _ in self._numbers], 0
        while sum(map(len, urls)) > MOST_BYTES and shrink < 256:
            shrink = 2 * shrink or 1
            urls = [data_url(_lossy(png, count, shrink), "webp") for png, count in self._numbers]
        return urls, shrink

    def _tile(self, film: Film, side: int) -> Tile:
        number = self._numbers.setdefault((film.png, film.count), len(self._numbers))
        width, length = _opened(film.png).size
        height = length // film.count
        zoom = max(1, side // max(width, height))
        return Tile(film, number, (zoom * width, zoom * height), film.label)


def data_url(content: bytes, kind: str = "png") -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def _opened(png: bytes) -> Image.Image:
    return Image.open(io.BytesIO(png), formats=["PNG"])


def _lossy(png: bytes, count: int, shrink: int) -> bytes:
    image = _opened(png).convert("RGB")
    width, height = (max(1, side // shrink) for side in (image.width, image.height // count))
    image = image.resize((min(width, 16_000), height * count), Image.Resampling.BOX)
    image.save(file := io.BytesIO(), "WEBP", quality=QUALITY, method=0)
    return file.getvalue()
