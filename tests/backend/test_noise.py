import itertools

import numpy as np
import pytest
from scipy import stats

from vp_keras.backend import Noise, compile_function

SEEDS = np.array([0, 1, 2, -1, 2**31 - 1], "int32")


def assert_uncorrelated(a, b):
    assert abs(np.corrcoef(np.ravel(a), np.ravel(b))[0, 1]) < 4 / np.sqrt(np.size(a))


def test_each_clips_stream_is_uniform_and_serially_uncorrelated():
    for stream in Noise(SEEDS).uniform(20_000).numpy():
        assert 0 <= stream.min() < stream.max() < 1
        assert stats.kstest(stream, "uniform").pvalue > 0.001
        assert_uncorrelated(stream[1:], stream[:-1])


def test_consecutive_seeds_give_uniform_uncorrelated_first_draws():
    draws = Noise(np.arange(20_000, dtype="int32")).uniform().numpy()
    assert stats.kstest(draws, "uniform").pvalue > 0.001
    assert_uncorrelated(draws[1:], draws[:-1])


def test_a_clips_numbers_do_not_depend_on_its_neighbours():
    together = Noise(SEEDS).fold("a").uniform(3, 4).numpy()
    for index in range(len(SEEDS)):
        alone = Noise(SEEDS[index : index + 1]).fold("a").uniform(3, 4)
        np.testing.assert_array_equal(alone[0], together[index])


def test_folding_gives_other_streams():
    noise = Noise(SEEDS)
    streams = [noise, noise.fold("a"), noise.fold("b"), noise.fold(0), noise.fold(1)]
    streams += [noise.fold(0).fold(1), noise.fold(1).fold(0), noise.fold(0).fold(0)]
    for a, b in itertools.combinations([stream.uniform(2000) for stream in streams], 2):
        assert_uncorrelated(a, b)


@pytest.mark.parametrize("xla", [False, True])
@pytest.mark.parametrize("dtype", ["int32", "int64"])
def test_compiling_changes_no_number(xla, dtype):
    def draw(seeds, step):
        return Noise(seeds).fold("a").fold(step).uniform(4, 8)

    arguments = SEEDS.astype(dtype), np.array(7, dtype)
    np.testing.assert_array_equal(compile_function(draw, xla)(*arguments), draw(SEEDS, 7))


def test_normal_draws_are_normal_and_unrelated_to_the_uniform_ones():
    noise = Noise(SEEDS)
    draws = noise.normal(20_000).numpy()
    for stream in draws:
        assert stats.kstest(stream, "norm").pvalue > 0.001
        assert_uncorrelated(stream[1:], stream[:-1])
    assert_uncorrelated(np.abs(draws), noise.uniform(20_000))
