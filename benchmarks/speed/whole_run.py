"""A whole `vpk train` after warm-up, beside its bare steps. The run is timed for as many steps as
lie between checkpoints, so it includes reading the clips, logging, and one validation, preview and
checkpoint, all at the default settings. A bare step is the same compiled update on a batch that is
already in memory. The two take turns, so that a drift in the machine's speed cancels.
"""

import contextlib
import tempfile
import time
from functools import cache, partial
from pathlib import Path
from statistics import fmean
from unittest import mock

from benchmarks.speed import Case, clock, processes

COLUMNS = {
    "Steps": "{steps}",
    "Bare step, ms": "{bare:s}",
    "In the run, ms": "{whole:s}",
    "Throughput": "{share:.1%}",
    "Validation and checkpoint, s": "{pause:s}",
    "Share spent between steps": "{paused:.1%}",
}
WARM_STEPS = 10
STEPS_A_TURN, BARE_STEPS_A_TURN = 20, 8
VIDEOS, LENGTH, SIZE = 80, 320, (120, 160)  # Enough for validation to take its 128 clips.


def cases(options):
    call = partial(processes.call, f"{__name__}:measure")
    yield Case({"Recipe": "`demo`"}, partial(call, False))
    yield Case({"Recipe": "`mim/kth_small`'s model on H.264 files, at 64×64"}, partial(call, True))


class Timed(Exception):
    """Ends the run, whose remaining intervals are like the one that was timed."""


def measure(on_videos):
    import vp_keras
    from vp_keras.training.supervisor import Supervisor

    after_step, whole, pauses, bare = Supervisor.after_step, [], [], []
    resumed, make_step = 0.0, cache(bare_step)

    def watched(supervisor, *arguments, **options):
        nonlocal resumed
        pause = clock.once(lambda: after_step(supervisor, *arguments, **options))
        if (done := supervisor.step - WARM_STEPS) > 0:
            whole.append(time.perf_counter() - resumed)
            pauses.append(pause)
        if done == supervisor.settings.checkpoint_every:
            raise Timed
        if done == -1:
            make_step(supervisor)()
        if done >= 0 and done % STEPS_A_TURN == 0:
            bare.extend(clock.once(make_step(supervisor)) for _ in range(BARE_STEPS_A_TURN))
        resumed = time.perf_counter()

    with (
        tempfile.TemporaryDirectory() as folder,
        mock.patch.object(Supervisor, "after_step", watched),
        mock.patch.dict("os.environ", VPK_CACHE=f"{folder}/cache"),
        contextlib.suppress(Timed),
    ):
        recipe = video_recipe(Path(folder)) if on_videos else "demo"
        # The first validation compiles and scores the baselines, which is part of the warm-up.
        vp_keras.train(recipe, "train.validate_first=true", output=Path(folder, "run"))
    return {
        "steps": len(whole),
        "bare": 1e3 * fmean(bare),
        "whole": 1e3 * fmean(whole),
        "share": fmean(bare) / fmean(whole),
        "pause": max(pauses),
        "paused": sum(pauses) / sum(whole),
    }


def bare_step(supervisor):
    import numpy as np
    import tensorflow as tf

    from vp_keras.data.dataset import stack

    trainer, ids = supervisor.trainer, np.arange(supervisor.settings.clips_per_update)
    clips = stack(supervisor.validation.clips[int(index)] for index in ids)
    batch = tf.nest.map_structure(tf.constant, clips | {"id": ids})
    update = tf.autograph.experimental.do_not_convert(lambda batch: trainer.train_step(batch))
    step = tf.function(lambda b: trainer.distribute_strategy.run(update, (b,)), autograph=False)
    return lambda: step(batch)["loss"].numpy()


def video_recipe(folder):
    """Writes videos of drifting waves. Everything but the data and the model is the default."""
    import av
    import numpy as np

    from vp_keras.recipes import Recipe

    (videos := folder / "videos").mkdir()
    y, x = np.ogrid[: SIZE[0], : SIZE[1]]
    for number, (ky, kx, speed) in enumerate(np.random.default_rng(0).uniform(0, 0.3, (VIDEOS, 3))):
        with av.open(videos / f"{number}.mp4", "w") as file:
            stream = file.add_stream("libx264", rate=25, options={"preset": "ultrafast"})
            stream.height, stream.width = SIZE
            for t in range(LENGTH):
                picture = (128 + 100 * np.sin(ky * y + kx * x + speed * t)).astype("uint8")
                file.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "gray")))
            file.mux(stream.encode())
    data = {"type": "videos", "path": str(videos), "size": [64, 64], "channels": 1}
    model = Recipe("mim/kth_small").tree.plain()["model"]
    return {"data": data | {"context": 10, "horizon": 10}, "model": model}
