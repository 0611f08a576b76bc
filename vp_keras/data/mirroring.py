"""Which class a video belongs to once it is flipped horizontally."""

import re
from collections.abc import Iterable

from vp_keras.errors import OptionError, suggestion

WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[^\W\d_]")
SPELLINGS = (
    (re.compile(r"\b(counter|anti) ?clock ?wise\b"), "counterclockwise"),
    (re.compile(r"\bclock wise\b"), "clockwise"),
    (re.compile(r"\b(left|right)wards?\b"), r"\1"),
)
OPPOSITES = {"left": "right", "clockwise": "counterclockwise", "cw": "ccw"}
OPPOSITES |= {other: one for one, other in OPPOSITES.items()}

Pairs = list[tuple[str, str]]


def named_pairs(classes: Iterable[str]) -> Pairs | None:
    """Pairs names such as `SwipeLeft` and `swipe_right`.

    Returns None unless some names hold a direction, and each of those has just one partner.
    """
    words = {name: _words(name) for name in classes}
    directed = {name: each for name, each in words.items() if OPPOSITES.keys() & set(each)}
    pairs = []
    for name, each in directed.items():
        opposite = [OPPOSITES.get(word, word) for word in each]
        if len(partners := [other for other in directed if directed[other] == opposite]) != 1:
            return None
        if name < partners[0]:
            pairs.append((name, partners[0]))
    return pairs or None


def mirrored(classes: tuple[str, ...], pairs: Pairs) -> tuple[int, ...]:
    """Returns each class's label after a flip."""
    labels = list(range(len(classes)))
    names = [name for pair in pairs for name in pair]
    for name in names:
        if name not in classes:
            message = f"No class is named {name!r}.{suggestion(name, classes)}"
            raise OptionError("mirror_pairs", message)
        if names.count(name) > 1:
            raise OptionError("mirror_pairs", f"It has {name!r} twice.")
    for pair in pairs:
        one, other = map(classes.index, pair)
        labels[one], labels[other] = other, one
    return tuple(labels)


def _words(name: str) -> list[str]:
    text = " ".join(WORD.findall(name)).lower()
    for spelling, usual in SPELLINGS:
        text = spelling.sub(usual, text)
    return text.split()
