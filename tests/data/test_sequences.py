import itertools

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from vp_keras import UserError
from vp_keras.data import Clock, Sequence, Span, Windows
from vp_keras.data.splitting import SequenceDataset
from vp_keras.data.stream import training_batches
from vp_keras.description import Description


def numbered(lengths):
    """Sequences in which frame t of source s holds 1000 s + t."""

    def sequence(source, length):
        frames = (1000 * source + np.arange(length, dtype="float32")).reshape(-1, 1, 1, 1)
        return Sequence(f"s{source}", Span(str(source), 0, length), lambda a, b: frames[a:b])

    return [sequence(source, length) for source, length in enumerate(lengths)]


def values(clips):
    return [clips[i]["frames"].ravel().tolist() for i in range(len(clips))]


@given(
    lengths=st.lists(st.integers(1, 60), min_size=1, max_size=8),
    context=st.integers(1, 4),
    shares=st.tuples(st.floats(0.01, 0.49), st.floats(0.01, 0.49)),
    stride=st.integers(1, 5),
)
def test_no_frame_is_in_two_splits(lengths, context, shares, stride):
    length = context + 2
    assume(max(lengths) >= 3 * length or sum(n >= length for n in lengths) >= 3)
    dataset = SequenceDataset(*shares, stride, context=context, horizon=2)
    clips = [values(split) for split in dataset.split(numbered(lengths), None).by_name().values()]
    assert all(clips)
    for clip in itertools.chain(*clips):
        assert np.diff(clip).tolist() == [1] * (length - 1)
    for one, other in itertools.combinations(clips, 2):
        assert not set(itertools.chain(*one)) & set(itertools.chain(*other))


def test_one_series_holds_out_its_latest_frames():
    splits = SequenceDataset(context=2, horizon=2).split(numbered([50]), None)
    assert [clips.spans[0][1:] for clips in splits.by_name().values()] == [
        (0, 40),
        (40, 45),
        (45, 50),
    ]


def test_windows_are_laid_back_from_the_end_and_skip_short_sequences():
    windows = Windows("test", numbered([8, 2, 3]), length=3, stride=3)
    assert values(windows) == [[2, 3, 4], [5, 6, 7], [2000, 2001, 2002]]


def test_too_few_frames_are_reported_with_the_number_needed():
    with pytest.raises(UserError, match=r"s1, has 9\. A clip needs 20"):
        SequenceDataset().split(numbered([4, 9, 5]), None)


def test_a_copy_of_a_training_source_is_not_held_out():
    sequences = numbered([5, 5, 5, 5])
    splits = SequenceDataset(context=2, horizon=2).split([*sequences, sequences[0]], None)
    assert [span.source for span in splits.test.spans] == ["3"]
    assert "copies of others: 1" in splits.notes[0]


def test_batches_cover_every_clip_each_pass_and_resume_at_any_step():
    clips = Windows("train", numbered([7]), length=2, stride=1)
    data = Description.of_frames((1, 1, 1), context=1, horizon=1)

    def starts(seed, first_step, count):
        batches = training_batches(clips, data, 4, seed, first_step).take(count)
        return [int(v) for batch in batches for v in batch["frames"][:, 0, 0, 0, 0]]

    whole = starts(0, 0, 3)
    assert sorted(whole[:6]) == sorted(whole[6:]) == list(range(6))
    assert whole[:6] != whole[6:]
    assert starts(0, 1, 2) == whole[4:]
    assert starts(1, 0, 3) != whole


@given(
    sources=st.lists(st.sets(st.integers(0, 40), min_size=2), min_size=1, max_size=5),
    split=st.sampled_from(["sequences", "time"]),
    test=st.sampled_from([0.1, 0.4, ["s0"]]),
    held_out_stride=st.sampled_from([None, 1]),
)
def test_with_gaps_and_names_no_frame_is_in_two_splits(sources, split, test, held_out_stride):
    def sequence(source, lost):
        ticks = np.array([t for t in range(90) if t // 2 not in lost or t % 7], "float32")
        frames = (1000 * source + ticks).reshape(-1, 1, 1, 1)
        span, clock = Span(str(source), 0, len(ticks)), Clock(ticks, step=1)
        return Sequence(f"s{source}", span, lambda a, b: frames[a:b], clock=clock)

    assume(len(sources) > 1 or test != ["s0"])
    dataset = SequenceDataset(0.2, test, 1, split, held_out_stride, context=2, horizon=2)
    splits = dataset.split([sequence(*each) for each in enumerate(sources)], None)
    clips = [values(each) for each in splits.by_name().values()]
    assert {tuple(np.diff(clip)) for clip in itertools.chain(*clips)} == {(1, 1, 1)}
    for one, other in itertools.combinations(clips, 2):
        assert not set(itertools.chain(*one)) & set(itertools.chain(*other))
