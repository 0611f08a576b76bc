"""The other papers' full-size recipes, beside the same model with its fast paths off.

Seconds per call on random clips. "Off" is a graph of direct convolutions that follows the paper's
equations (`benchmarks/speed/plain_forms.py`). The first call and the memory are ours.
"""

import contextlib
from functools import partial
from unittest import mock

from benchmarks.speed import Case, ours, processes

COLUMNS = {
    "Off, s": "{plain:s}",
    "Ours, s": "{seconds:s}",
    "Ratio": "{ratio:.2f}",
    "First call, s": "{first_call_seconds:.1f}",
    "Peak memory, GB": "{peak_memory_bytes:GB}",
}
# Each model's recipe, and the clips in a call. On 2, DIVE and DDPAE would only start kernels.
MODELS = {
    "savp": ("savp/bair", 2),
    "sv2p": ("sv2p/bair", 2),
    "svg_lp": ("svg_lp/sm_mnist", 2),
    "wavelet_gan": ("wavelet_gan/kth", 1),
    "e3d_lstm": ("e3d_lstm/moving_mnist", 2),
    "cvp": ("cvp/shapestacks", 1),
    "dive": ("dive/vanishing", 64),
    "ddpae": ("ddpae/vanishing", 64),
    "nl_convlstm": ("nl_convlstm/vimeo90k", 2),
    "cpnet": ("cpnet/jester", 1),
    "advected": ("advected/radar", 2),
}
JESTER_CLASSES, RADAR_FRAME = 27, (128, 128, 1)


def cases(options):
    for model, (recipe, clips) in MODELS.items():
        for mode in ("infer", "train"):
            labels = {"Model": model, "Recipe": f"`{recipe}`", "Work": f"{mode.title()} {clips}"}
            yield Case(labels, partial(measure, recipe, mode, clips))


def measure(*case):
    found = processes.call(f"{__name__}:timed", *case)
    plain = processes.call(f"{__name__}:timed", *case, True, fresh=False)["seconds"]
    return found | {"plain": plain, "ratio": plain / found["seconds"]}


def timed(recipe, mode, clips, plain=False, seconds=1.0):
    """What `vpk bench` measures, with no data files."""
    from benchmarks.speed.plain_forms import fast_paths_off
    from vp_keras.recipes import Recipe

    overrides = [f"train.batch_size={clips}", "train.accumulate=1"]
    parts, _ = Recipe(recipe, overrides).build()
    with (
        mock.patch.object(type(parts.data), "describe", return_value=described(parts.data)),
        fast_paths_off(type(parts.model)) if plain else contextlib.nullcontext(),
    ):
        return ours.bench(recipe, overrides, mode, seconds)


def described(data):
    """Supplies what Jester's and the radar's recipes would read from their files."""
    from vp_keras.data.arrays import Arrays
    from vp_keras.description import Description
    from vpk_benchmarks.twenty_bn import Jester

    if isinstance(data, Jester):
        return data._description(tuple(map(str, range(JESTER_CLASSES))), None)[0]
    if isinstance(data, Arrays):
        return Description.of_frames(RADAR_FRAME, context=data.context, horizon=data.horizon)
    return data.describe()
