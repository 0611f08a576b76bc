"""Whether a model's slots each follow one digit, and a picture of them. Needs no TensorFlow."""

import itertools

import numpy as np
from PIL import Image, ImageDraw

from vp_keras.backend import compile_function

BATCH = 32
# A slot has a digit if it draws this share of all that the slots draw on it,
OWN = 0.8
# and reaches this share of its brightness, so that black frames separate nothing.
COVERED = 0.3
COLOURS = "red", "cyan", "yellow", "lime"


def explained(model, clips, indices):
    """Yields each clip with its outputs from an `InUnits`."""
    explain, data = compile_function(model.explain, xla=False), model.data
    for start in range(0, len(indices), BATCH):
        batch = [clips[index] for index in indices[start : start + BATCH]]
        frames = np.stack([clip["frames"][: data.context] for clip in batch])
        outputs = explain({"frames": frames}, data.horizon, np.zeros(len(batch), "int32"))
        outputs = {name: np.asarray(value) for name, value in outputs.items()}
        for row, clip in enumerate(batch):
            yield clip, {name: value[row] for name, value in outputs.items()}


def matched(objects, digits):
    """Returns each digit's share from its own slot, and how much of it that slot draws.

    Slots `(N, T, H, W)` are matched to digits `(N, T, H, W)` once for the whole clip, so slots that
    swap digits do not count. Pixels that two digits share are left out.
    """
    alone = digits * ((digits > 0).sum(0) == 1)
    overlap = np.einsum("ithw,jthw->ij", objects, alone)
    each = np.arange(len(digits))
    orders = itertools.permutations(range(len(objects)), len(digits))
    own = max((overlap[list(order), each] for order in orders), key=np.sum)
    energy = np.square(alone).sum((1, 2, 3))
    return own / np.maximum(overlap.sum(0), 1e-9), own / np.maximum(energy, 1e-9)


def separation(model, clips, count=256):
    """Measures an `InUnits` on the context of `count` clips of `missing_digits`.

    Two slots that draw the same have an `own share` of 0.5.
    """
    found, context = [], model.data.context
    for index, (_, outputs) in enumerate(explained(model, clips, range(min(count, len(clips))))):
        objects = np.moveaxis(outputs["objects"][:context], -1, 0)
        found.append(matched(objects, clips.apart(index)[0][:, :context] / np.float32(255)))
    own, covered = np.moveaxis(np.array(found), 1, 0)
    return {
        "separated clips": float(((own >= OWN) & (covered >= COVERED)).all(1).mean()),
        "own share": float(own.mean()),
        "covered": float(covered.mean()),
    }


def picture(model, clips, count=4):
    """For each clip: its frames, the imputed and predicted ones, and each slot in its box.

    A box is grey where its object is labelled missing.
    """
    rows = []
    for clip, outputs in explained(model, clips, range(count)):
        rows += [_row(clip["frames"])]
        rows += [_row(np.concatenate([outputs["imputed"], outputs["prediction"]]))]
        for slot, colour in zip(range(outputs["boxes"].shape[1]), itertools.cycle(COLOURS)):
            rows += [_row(outputs["objects"][..., slot, None], outputs["boxes"][:, slot], colour)]
        rows += [np.full_like(rows[-1][:4], 160)]
    return Image.fromarray(np.vstack(rows))


def _row(frames, boxes=None, colour=None, side=64):
    cells = []
    for t, frame in enumerate(frames):
        image = Image.fromarray(np.round(255 * frame[..., 0]).astype("uint8"))
        image = image.resize((side, side), Image.Resampling.NEAREST).convert("RGB")
        if boxes is not None:
            outline = colour if boxes[t, 4] >= 0.5 else "grey"
            ImageDraw.Draw(image).rectangle((side * boxes[t, :4]).tolist(), outline=outline)
        cells.append(np.pad(image, [(0, 1), (0, 1), (0, 0)], constant_values=64))
    return np.hstack(cells)
