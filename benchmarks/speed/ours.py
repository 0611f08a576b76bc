"""Our side of a comparison: what `vpk bench` measures, with more repeats for short calls."""

import contextlib

from benchmarks.speed import clock


def bench(recipe, overrides, mode, seconds=clock.SECONDS):
    from vp_keras.recipes import Recipe
    from vp_keras.training import timing

    return timing.bench(Recipe(recipe, overrides), mode, repeats=1, seconds=seconds)


def counted(*arguments):
    """As `bench`, with the `operations` of the products that a call does, if its graph tells."""
    from benchmarks.speed import products

    with products.traced_graphs() as graphs:
        figures = bench(*arguments)
    with contextlib.suppress(products.Uncountable):
        if graphs:
            figures["operations"] = sum(map(products.operations, graphs))
    return figures
