"""Says where a recipe's time goes, as shares by kind of kernel.

    taskset -c 0 python -m benchmarks.speed.kernels cvp/shapestacks train --clips 1

On more than one core, kernels overlap and XLA's helper threads are not counted.
"""

import argparse
import collections
import re
import tempfile
from pathlib import Path

from benchmarks.speed import papers

# The first match names a kernel's kind. XLA gives products and sums to YNNPACK under one name.
KINDS = {
    "convolutions": r"conv(?!ert)",
    "matrix products": r"matmul|einsum|^dot",
    "XLA's products and sums": r"ynn",
    "pooling and sums": r"pool|reduce|^(mean|sum|max|min)$|softmax|norm|biasaddgrad|topk",
    "the optimiser": r"apply",
    "copies": r"transpose|concat|slice|split|pad|pack|gather|scatter|segment|tile|copy|tensorlist"
    r"|depth|fill|zeros|broadcastto",
    "starting kernels": r"::(process|execute)|^_xla",
    "elementwise": r"",
}
WAITING = r"::run$|blockuntil|execute$|^__inference|^eager|^function|^tfe_|iterator|prefetch"


def shares(run):
    """Profiles `run`, which returns how many of its last seconds count."""
    import tensorflow as tf
    from tensorflow.tsl.profiler.protobuf import xplane_pb2

    with tempfile.TemporaryDirectory() as folder:
        with tf.profiler.experimental.Profile(folder):
            seconds = run()
        space = xplane_pb2.XSpace.FromString(next(Path(folder).rglob("*.xplane.pb")).read_bytes())
    events = [
        (end, kind, own)
        for plane in space.planes
        for line in plane.lines
        for end, name, own in _own_times(plane, line)
        if (kind := _kind(name))
    ]
    since = max(end for end, kind, _ in events if kind != "elementwise") - seconds
    totals = collections.Counter()
    for end, kind, own in events:
        totals[kind] += own * (end > since)
    return {kind: own / totals.total() for kind, own in totals.most_common()}


def _own_times(plane, line):
    """Returns each event's end, its name, and its seconds less those of the events inside it."""
    events, around = [], []
    for event in sorted(line.events, key=lambda event: (event.offset_ps, -event.duration_ps)):
        start, length = (
            1e-9 * line.timestamp_ns + 1e-12 * event.offset_ps,
            1e-12 * event.duration_ps,
        )
        around = [outer for outer in around if outer[0] > start]
        if around:
            around[-1][2] -= length
        events.append([start + length, plane.event_metadata[event.metadata_id].name, length])
        around.append(events[-1])
    return events


def _kind(name):
    name = name.lower() if "::" in name else name.lower().rpartition(":")[2]
    if not re.search(WAITING, name) or name.startswith("thunkexecutor"):
        return next(kind for kind, pattern in KINDS.items() if re.search(pattern, name))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("recipe")
    parser.add_argument("mode", choices=["infer", "train"])
    parser.add_argument("--clips", type=int, default=2)
    parser.add_argument("--plain", action="store_true", help="with its fast paths off")
    options = parser.parse_args()
    import vp_keras  # noqa: F401 (it chooses TensorFlow's allocator)

    case = options.recipe, options.mode, options.clips, options.plain
    found = shares(lambda: papers.timed(*case, seconds=0)["seconds"])
    print(", ".join(f"{kind} {share:.0%}" for kind, share in found.items() if share >= 0.005))


if __name__ == "__main__":
    main()
