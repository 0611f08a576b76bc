"""Times NL-ConvLSTM's two-stage warp against its exact one, at the paper's 180×180.

    python benchmarks/nl_convlstm_warps.py

Run it on an idle machine. A call warps both states once, stage 1 included, on Gaussian features.
So that neither warp wins by its tuning, each is also tried with other chunks and under XLA.
"""

import functools
import time

import numpy as np

from vp_keras import backend
from vpk_nlconvlstm.warp import Similarity

SIDE, CHANNELS = 180, 64
# The block size, the timed calls, and the other chunks to try.
WARPS = {"Exact": (None, 3, (2**25, 2**27)), "Two-stage": (10, 21, (2**20, 2**24))}


def warp(block_size, chunk, previous, current, state):
    return Similarity(previous, current, block_size=block_size, chunk=chunk).warp(state)


def main() -> None:
    from keras import ops  # After vp_keras, which chooses TensorFlow's allocator.

    draw = np.random.default_rng(0).normal
    shapes = ((1, SIDE, SIDE, n * CHANNELS) for n in (1, 1, 2))
    arrays = [ops.convert_to_tensor(draw(size=shape), "float32") for shape in shapes]
    print("| Warp | XLA | Chunk | First call, s | Median call, s |\n|---|---|---|--:|--:|")
    medians: dict[str, list[float]] = {}
    for name, (block_size, calls, chunks) in WARPS.items():
        for xla, chunk in [(False, None), *((False, chunk) for chunk in chunks), (True, None)]:
            function = backend.compile_function(functools.partial(warp, block_size, chunk), xla)
            seconds = []
            for _ in range(1 + calls):
                start = time.perf_counter()
                function(*arrays).numpy()
                seconds.append(time.perf_counter() - start)
            medians.setdefault(name, []).append(median := np.median(seconds[1:]))
            print(f"| {name} | {xla} | {chunk or 'default'} | {seconds[0]:.2f} | {median:.4f} |")
    exact, two_stage = medians.values()
    print(f"\nBy default, the two-stage warp is {exact[0] / two_stage[0]:.1f} times faster.")
    print(f"With each at its best, it is {min(exact) / min(two_stage):.1f} times faster.")


if __name__ == "__main__":
    main()
