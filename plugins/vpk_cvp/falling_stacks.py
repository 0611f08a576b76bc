"""The `falling_stacks` data set: a stand-in for ShapeStacks that needs no files."""

import functools
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from annotated_types import Ge, Le
from PIL import Image

from vp_keras.data import (
    SPLITS,
    Clips,
    Dataset,
    Span,
    Splits,
    cached_frames,
    padded_entities,
    with_centres,
)
from vp_keras.description import Description, Field
from vp_keras.encoding import brightness
from vp_keras.errors import OptionError, UserError
from vp_keras.files import replacing
from vp_keras.typing import Batch
from vpk_cvp import shapestacks, towers
from vpk_cvp.shapestacks import Blocks

VERSION = 1  # Raise it whenever the same options would give other scenes.
MAX_BYTES = 2**36
Scenes = Annotated[int, Ge(1), Le(1_000_000)]
Frames = Annotated[int, Ge(1), Le(1000)]


class FallingStacks(Dataset):
    """Towers of blocks that get a hidden push and may fall. It needs the extra `stacks`.

    Scenes are simulated when first used, and kept in the cache.

    Args:
        blocks: In a tower; or `[fewest, most]`, and smaller towers are padded.
        size: The frames' side.
        every: Tenths of a second between frames.
        push: Whether towers are pushed left or right after the first frame. Without that, the
            first frame all but fixes the future.
        shuffle: Whether blocks are listed in random order, or the top one first.
        train_scenes: Scenes to train on.
        held_out_scenes: Scenes for validation, and as many for the test.
        seed: Picks the scenes.
        context: Frames that the model is given.
        horizon: Frames that it predicts.
    """

    def __init__(
        self,
        blocks: Blocks | tuple[Blocks, Blocks] = 3,
        size: Annotated[int, Ge(8), Le(1024)] = 64,
        every: Annotated[int, Ge(1), Le(100)] = 1,
        push: bool = True,
        shuffle: bool = True,
        train_scenes: Scenes = 2000,
        held_out_scenes: Scenes = 200,
        seed: Annotated[int, Ge(0)] = 0,
        context: Frames = 1,
        horizon: Frames = 15,
    ) -> None:
        super().__init__(context=context, horizon=horizon)
        self.fewest, self.most = (blocks, blocks) if isinstance(blocks, int) else blocks
        if self.fewest > self.most:
            raise OptionError("blocks", f"Give the fewest first: [{self.most}, {self.fewest}].")
        self.size, self.every, self.push, self.shuffle, self.seed = size, every, push, shuffle, seed
        self.length = context + horizon
        self.counts = dict(
            zip(SPLITS, (train_scenes, held_out_scenes, held_out_scenes), strict=True)
        )
        if (needed := sum(self.counts.values()) * self.length * 3 * size**2) > MAX_BYTES:
            message = f"The scenes would take {needed / 2**30:,.0f} GiB of cache. The most is 64."
            raise OptionError("train_scenes", message)

    def describe(self) -> Description:
        lengths = {"context": self.context, "horizon": self.horizon}
        return with_centres(
            Description.of_frames((self.size, self.size, 3), time_step=self.every / 10, **lengths),
            self.most,
            angles=Field((None, self.most), "scoring"),
            boxes=Field((None, self.most, 4), "scoring"),
            stable=Field((), "scoring"),
            push=Field((), "scoring"),
        )

    def open(self) -> Splits:
        note = f"Simulated by pymunk {towers.physics().version}."
        train, validation, test = (Stacks(self, split) for split in SPLITS)
        return Splits(self.describe(), train, validation, test, (note,))

    def tower(self, split: str, index: int) -> tuple[towers.Tower, np.ndarray]:
        """Returns a scene's tower, and the order in which clips list its blocks."""
        random = np.random.default_rng([self.seed, SPLITS.index(split), index])
        count = int(random.integers(self.fewest, self.most + 1))
        tower = towers.random_tower(random, count)
        order = random.permutation(count) if self.shuffle else np.arange(count)[::-1]
        return tower if self.push else tower._replace(push=0.0), order

    def poses(self, tower: towers.Tower) -> np.ndarray:
        return towers.simulate(tower, self.every * (self.length - 1) + 1)[:: self.every]

    def save_as_shapestacks(self, folder: str | Path) -> None:
        """Writes the training and test scenes into a new folder, as `shapestacks` reads them."""
        if Path(folder).exists():
            raise UserError(f"{folder} exists. Name a new folder.")
        if self.fewest != self.most:
            raise OptionError("blocks", "A set of ShapeStacks has towers of one height.")
        with replacing(Path(folder)) as draft:
            for split, listed in (("train", "train"), ("test", "eval")):
                clips, names = Stacks(self, split), []
                for index in range(len(clips)):
                    names.append(f"env_blocks-{split}-h={self.most}-v={index}")
                    clip, scene = clips[index], draft / shapestacks.SCENES / names[-1]
                    scene.mkdir(parents=True)
                    np.save(scene / shapestacks.CENTRES, clip["centres"].astype("float64"))
                    for step, frame in enumerate(np.rint(255 * clip["frames"]).astype("uint8")):
                        file = shapestacks.frame_file(scene, step)
                        Image.fromarray(frame).save(file, quality=95, subsampling=0)
                file = shapestacks.list_file(draft, self.most, listed)
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_text("".join(f"{name}\n" for name in names))


class Stacks(Clips):
    """One split's scenes."""

    def __init__(self, options: FallingStacks, split: str) -> None:
        self.options, self.split = options, split
        self.spans = [Span(f"falling_stacks:{options.seed}:{split}", 0, len(self))]
        data = options.describe()
        self.layout = np.dtype(
            [
                (name, "uint8" if name == "frames" else "float32", data.batch_shape(name, 1)[1:])
                for name in data.fields
            ]
        )

    def __len__(self) -> int:
        return self.options.counts[self.split]

    def __getitem__(self, index: int) -> Batch:
        scene = self._cached.read(index, index + 1).view(self.layout)[0, 0]
        clip = {name: scene[name] for name in scene.dtype.names}
        return clip | {"frames": brightness(scene["frames"])}

    @functools.cached_property
    def _cached(self) -> Any:
        o = self.options
        world = VERSION, towers.physics().version, o.seed, o.fewest, o.most, o.push, o.shuffle
        identity = "falling_stacks", world, o.size, o.every, o.length, self.split, len(self)
        # The cache holds plain arrays, so each scene is a row of its record's bytes.
        rows = (self._made(index).view("uint8")[None] for index in range(len(self)))
        return cached_frames(identity, rows)

    def _made(self, index: int) -> np.ndarray:
        options = self.options
        tower, order = options.tower(self.split, index)
        poses = options.poses(tower)
        corners = towers.corners(tower, poses)
        boxes = np.concatenate([corners.min(2), corners.max(2)], axis=-1)
        record = np.zeros(1, self.layout)
        record["frames"] = towers.paint(tower, poses, options.size)
        record["centres"] = padded_entities(towers.in_frame(poses[:, order]), options.most)
        record["angles"] = padded_entities(poses[:, order, 2:], options.most)[..., 0]
        record["boxes"] = padded_entities(boxes[:, order], options.most)
        record["stable"], record["push"] = tower.stable, tower.push
        return record
