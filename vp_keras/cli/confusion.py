"""A classifier's confusion matrix as text."""

import heapq
from typing import Any

from vp_keras.text import one_line

MOST_CLASSES = 16
MISTAKES_SHOWN = 10


def confusion_rows(scores: dict[str, Any]) -> list[list[str]]:
    """Returns the whole matrix as a table, or of many classes only the commonest mistakes."""
    names = list(map(one_line, scores["confusion"]["classes"]))
    counts = scores["confusion"]["counts"]
    if len(names) <= MOST_CLASSES:
        rows = [[f"{at} {name}", *map(str, counts[at])] for at, name in enumerate(names)]
        return [["truth \\ answer", *map(str, range(len(names)))], *rows]
    mistakes = (
        (count, f"{names[truth]} -> {names[answer]}")
        for truth, row in enumerate(counts)
        for answer, count in enumerate(row)
        if count and answer != truth
    )
    worst = heapq.nlargest(MISTAKES_SHOWN, mistakes, key=lambda mistake: mistake[0])
    return [["truth -> wrong answer", "videos"], *([pair, str(count)] for count, pair in worst)]


def views_sentence(protocol: dict[str, Any]) -> str:
    clips, crops = protocol["views"]
    return f"Each video's probabilities are averaged over up to {clips} clips x {crops} crops."
