"""Finding sequences that hold the same frames, as windows cut from one series do."""

import collections
import dataclasses
import hashlib
from collections.abc import Iterable

import numpy as np

from vp_keras.data.dataset import Span
from vp_keras.data.sequences import Sequence

DIGEST = 8  # Bytes that stand for a frame.


def without_copies(sequences: list[Sequence]) -> list[Sequence]:
    """Keeps one of those that have the same frames, as a video in two containers has."""
    sequences = list({sequence.span: sequence for sequence in sequences}.values())
    glances = [(len(s), s.digests or _digest(s, [len(s) // 2])) for s in sequences]
    counts, kept = collections.Counter(glances), {}
    for sequence, glance in zip(sequences, glances, strict=True):
        in_doubt = counts[glance] > 1 and not sequence.digests
        kept[glance, in_doubt and _digest(sequence, range(len(sequence)))] = sequence
    return list(kept.values())


def unshuffled(sequences: list[Sequence]) -> list[Sequence] | None:
    """Puts shuffled windows back in the order of their series. None if they are no such thing."""
    links = _successors([sequence.digests for sequence in sequences])
    if all(later == row + 1 for row, (later, _) in links.items()):
        return None
    # For each row, the last of its series, and how many frames before that it starts.
    places = {row: (row, 0) for row in range(len(sequences)) if row not in links}
    for row in links:
        chain = [row]
        while chain[-1] not in places:
            if len(chain) > len(links):  # Frames that come round again have no order.
                return None
            chain.append(links[chain[-1]][0])
        for earlier in reversed(chain[:-1]):
            later, shift = links[earlier]
            places[earlier] = places[later][0], places[later][1] - shift
    return [sequences[row] for row in sorted(places, key=lambda row: (places[row], row))]


def in_series(sequences: list[Sequence]) -> list[Sequence]:
    """Gives each sequence that overlaps the one before it its place in their `series`."""
    placed = sequences[:1]
    for sequence in sequences[1:]:
        if (shift := _shift(placed[-1].digests, sequence.digests)) is not None:
            source, start, _ = placed[-1].series or placed[-1].span
            series = Span(source, start + shift, start + shift + len(sequence))
            sequence = dataclasses.replace(sequence, series=series)
        placed.append(sequence)
    return placed


def count_sharing(sequences: list[Sequence], others: list[Sequence]) -> int:
    """Counts the `sequences` that show some change from frame to frame that `others` show too.

    One frame in common says little, since any two sequences may both be blank or dry.
    """
    ours = [_changes(sequence) for sequence in sequences]
    shared = set(np.intersect1d(np.concatenate(ours), np.concatenate([*map(_changes, others)])))
    return sum(not shared.isdisjoint(changes) for changes in ours)


def _digest(sequence: Sequence, places: Iterable[int]) -> bytes:
    found, first = hashlib.sha256(), sequence.span.start
    for place in places:
        found.update(sequence.read(first + place, first + place + 1).tobytes())
    return found.digest()


def _changes(sequence: Sequence) -> np.ndarray:
    frames = np.frombuffer(sequence.digests, "uint64")[sequence.span.start : sequence.span.stop]
    return (3 * frames[:-1] + frames[1:])[frames[:-1] != frames[1:]]


def _successors(rows: list[bytes]) -> dict[int, tuple[int, int]]:
    """Maps a row to the one that begins soonest within it, and to how many frames in that is."""
    starts = {row[: 2 * DIGEST]: number for number, row in enumerate(rows)}
    links = {}
    for number, row in enumerate(rows):
        for at in range(DIGEST, len(row) - DIGEST, DIGEST):
            pair = row[at : at + 2 * DIGEST]
            later = starts.get(pair) if pair[:DIGEST] != pair[DIGEST:] else None
            if later is not None and rows[later].startswith(memoryview(row)[at:]):
                links[number] = later, at // DIGEST
                break
    return links


def _shift(earlier: bytes, later: bytes) -> int | None:
    """Returns how many frames into one sequence the next begins, if the two overlap."""
    start = -1
    while (start := earlier.find(later[:DIGEST], start + 1)) >= 0:
        if start % DIGEST == 0 and later.startswith(memoryview(earlier)[start:]):
            return start // DIGEST
    return None
