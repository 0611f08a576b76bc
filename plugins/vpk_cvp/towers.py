"""Towers of blocks that may fall: drawing one by lot, simulating it and painting it.

The world has y up and its ground at 0. A pose is a block's x, y and angle.
"""

import itertools
from typing import Any, NamedTuple

import numpy as np
from PIL import Image, ImageDraw

from vp_keras.extras import import_extra

STEP, STEPS_A_FRAME = 1 / 240, 24
STABLE_SHARE = 0.25
PUSHES = 1.5, 2.5
VIEW, BELOW_GROUND = 8.0, 0.8  # The camera's field, and how much of it is ground.
OVERSAMPLING = 4
PALETTE = np.array(
    [
        *([230, 25, 25], [25, 160, 40], [30, 70, 220], [245, 200, 0]),
        *([200, 30, 200], [0, 190, 200], [250, 120, 10], [20, 20, 20]),
    ]
)


class Tower(NamedTuple):
    """Blocks at rest, lowest first.

    Attributes:
        sizes: `(N, 2)`: widths and heights.
        places: `(N, 2)`: centres.
        push: The top block's speed to the right after frame 0. Lower ones get less.
        colours: RGB rows: the sky, the ground, then each block.
    """

    sizes: np.ndarray
    places: np.ndarray
    stable: bool
    push: float
    colours: np.ndarray


def physics() -> Any:
    return import_extra("pymunk", "stacks")


def overhang(sizes: np.ndarray, xs: np.ndarray) -> float:
    """How far the centre of mass above some contact lies outside it. Negative: inside them all."""
    masses, left, right = sizes.prod(1), xs - sizes[:, 0] / 2, xs + sizes[:, 0] / 2
    above = np.cumsum((masses * xs)[::-1])[::-1] / np.cumsum(masses[::-1])[::-1]
    left, right = np.maximum(left, [-np.inf, *left[:-1]]), np.minimum(right, [np.inf, *right[:-1]])
    return float(np.maximum(left - above, above - right).max())


def random_tower(random: np.random.Generator, blocks: int) -> Tower:
    """Towers that are close to tipping are drawn again, so that `stable` is never in doubt."""
    stable = bool(random.random() < STABLE_SHARE)
    while True:
        sizes = random.uniform((0.8, 0.8), (1.3, 1.1), (blocks, 2))
        offsets = random.uniform(-0.65, 0.65, blocks - 1) * sizes[:-1, 0]
        xs = np.cumsum([random.uniform(-0.5, 0.5), *offsets])
        margin = overhang(sizes, xs)
        if margin < -0.1 if stable else margin > 0.05:
            break
    places = np.stack([xs, np.cumsum(sizes[:, 1]) - sizes[:, 1] / 2], axis=1)
    push = random.uniform(*PUSHES) * random.choice([-1, 1])
    scenery = random.integers(195, 250, 3), random.integers(90, 150, 3)
    colours = np.vstack([*scenery, random.permutation(PALETTE)[:blocks]])
    return Tower(sizes, places, stable, float(push), colours)


def simulate(tower: Tower, frames: int) -> np.ndarray:
    """Returns the poses `(frames, N, 3)`, a tenth of a second apart."""
    pymunk = physics()
    space = pymunk.Space()
    space.gravity, space.iterations = (0, -9.81), 30
    space.collision_slop = 0.005  # The default suits worlds that are measured in pixels.
    shapes = [pymunk.Poly(space.static_body, [(-50, -1), (50, -1), (50, 0), (-50, 0)])]
    bodies = [pymunk.Body() for _ in tower.sizes]
    for body, size, (x, y) in zip(bodies, tower.sizes.tolist(), tower.places.tolist(), strict=True):
        body.position, body.velocity = (x, y), (tower.push * y / float(tower.places[-1, 1]), 0)
        shapes.append(pymunk.Poly.create_box(body, size))
        shapes[-1].density = 1
    for shape in shapes:
        shape.friction, shape.elasticity = 0.8, 0.3
    space.add(*bodies, *shapes)
    poses = []
    for frame in range(frames):
        for _ in range(STEPS_A_FRAME if frame else 0):
            space.step(STEP)
        poses.append([(*body.position, body.angle) for body in bodies])
    return np.array(poses)


def in_frame(points: np.ndarray) -> np.ndarray:
    """Maps the world's `(..., 2)` to fractions of the frame, with y down."""
    return np.stack([0.5 + points[..., 0] / VIEW, 1 - (points[..., 1] + BELOW_GROUND) / VIEW], -1)


def corners(tower: Tower, poses: np.ndarray) -> np.ndarray:
    """Returns `(frames, N, 4, 2)`, in fractions of the frame."""
    signs = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])
    turned = (tower.sizes[:, None] / 2 * signs) @ [1, 1j] * np.exp(1j * poses[..., 2:])
    return in_frame(poses[..., None, :2] + np.stack([turned.real, turned.imag], axis=-1))


def paint(tower: Tower, poses: np.ndarray, size: int) -> np.ndarray:
    """Returns uint8 `(frames, size, size, 3)`."""
    side = OVERSAMPLING * size
    sky, ground, *colours = map(tuple, tower.colours.tolist())
    scenery = Image.new("RGB", (side, side), sky)
    scenery.paste(ground, (0, round(side * (1 - BELOW_GROUND / VIEW)), side, side))
    frames = []
    for outlines in (side * corners(tower, poses)).tolist():
        image = scenery.copy()
        pen = ImageDraw.Draw(image)
        for outline, colour in zip(outlines, colours, strict=True):
            pen.polygon(list(itertools.chain.from_iterable(outline)), colour)
        frames.append(np.asarray(image.reduce(OVERSAMPLING)))
    return np.stack(frames)
