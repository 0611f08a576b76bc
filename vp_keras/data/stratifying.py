"""Dividing labelled videos among the splits, so that none is in two."""

import collections
from typing import NamedTuple

from vp_keras.data.dataset import SPLITS
from vp_keras.data.recordings import Recording


class Labelled(NamedTuple):
    """One video of a class.

    Args:
        label: The class's name.
        split: Where the files put it. Any split that they lack is taken from `train`.
        group: Videos that share one, such as a person's, are never in different splits.
    """

    recording: Recording
    label: str
    split: str = "train"
    group: str | None = None


def without_leaks(videos: list[Labelled], sources: list[str]) -> tuple[list[Labelled], list[str]]:
    """Leaves out copies, and videos whose group is in a later split. Returns notes on them too."""
    labels = collections.defaultdict(set)
    last_split: dict[str | None, str] = {}
    by_split = sorted(zip(videos, sources, strict=True), key=lambda v: -SPLITS.index(v[0].split))
    for video, source in by_split:
        labels[source].add(video.label)
        last_split.setdefault(video.group, video.split)
    kept: dict[str, Labelled] = {}
    left_out = collections.defaultdict(list)
    for video, source in by_split:
        if len(labels[source]) > 1:
            left_out["they are in two classes"].append(video)
        elif source in kept:
            left_out["copies of others"].append(video)
        elif video.group is not None and video.split != last_split[video.group]:
            left_out["their group is in a held-out split"].append(video)
        else:
            kept[source] = video
    return list(kept.values()), [
        f"Videos left out as {reason}: {len(some):,}, such as {some[0].recording.path}."
        for reason, some in left_out.items()
    ]


def stratified(videos: list[Labelled], shares: dict[str, float]) -> dict[str, list[Labelled]]:
    """Holds out each class's last videos: its share of them, or one, but never all.

    Args:
        shares: Of the held-out splits, in the order that they choose.
    """
    groups = collections.defaultdict(list)
    groups_of: dict[str, dict[object, None]] = collections.defaultdict(dict)
    for index, video in enumerate(videos):
        key: object = index if video.group is None else video.group
        groups[key].append(video)
        groups_of[video.label][key] = None
    totals = collections.Counter(video.label for video in videos)
    left, parts = totals.copy(), {}
    for split, share in shares.items():
        chosen: list[Labelled] = []
        taken: collections.Counter[str] = collections.Counter()
        for label, keys in groups_of.items():
            for key in reversed(keys):
                if taken[label] >= max(1, round(share * totals[label])):
                    break
                counts = collections.Counter(video.label for video in groups.get(key, ()))
                if all(count < left[name] for name, count in counts.items()):
                    chosen += groups.pop(key, ())
                    taken.update(counts)
                    left.subtract(counts)
        parts[split] = chosen
    return parts | {"train": [video for group in groups.values() for video in group]}
