"""Our side of a comparison: what `vpk bench` measures, with more repeats for short calls."""

from benchmarks.speed import clock


def bench(recipe, overrides, mode, seconds=clock.SECONDS):
    from vp_keras.recipes import Recipe
    from vp_keras.training import timing

    return timing.bench(Recipe(recipe, overrides), mode, repeats=1, seconds=seconds)
