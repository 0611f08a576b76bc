"""ShapeStacks (Groth et al., 2018), as CVP's authors rendered it into videos."""

from pathlib import Path
from typing import Annotated

import numpy as np
from annotated_types import Ge, Le

from vp_keras.data import ArrayFile, Dataset, Splits, padded_entities, resized
from vp_keras.description import Description
from vp_keras.errors import OptionError, UserError
from vp_keras.files import fingerprint
from vp_keras.typing import FrameCount, Side
from vpk_cvp.clips import Video, picture, published_splits, rgb_frames

SCENES, CENTRES = "frc_35", "cam_1.npy"
Blocks = Annotated[int, Ge(2), Le(6)]


def frame_file(scene: Path, step: int) -> Path:
    return scene / f"rgb-cam_1-{step:02d}.jpg"


def list_file(root: Path, blocks: int, split: str) -> Path:
    faults = "1+2+3" if blocks == 3 else "1+2+3+4+5+6"
    name = f"env_ccs+blocks-hard+easy-h={blocks}-vcom={faults}-vpsf=0"
    return root / "splits" / name / f"{split}.txt"


class ShapeStacks(Dataset):
    """The folder `shapestacks`, with `frc_35` and `splits`. A clip is the start of a video.

    Args:
        path: That folder.
        blocks: The height of the towers that train and validate.
        test_blocks: The height of those that are scored. Default: `blocks`.
        size: `[height, width]` to resize to.
        context: Frames that the model is given.
        horizon: Frames that it predicts.
    """

    def __init__(
        self,
        path: Path | None = None,
        blocks: Blocks = 3,
        test_blocks: Blocks | None = None,
        size: tuple[Side, Side] = (224, 224),
        context: FrameCount = 1,
        horizon: FrameCount = 15,
    ) -> None:
        super().__init__(path, context, horizon)
        self.blocks, self.test_blocks, self.size = blocks, test_blocks or blocks, size
        self.entities = max(self.blocks, self.test_blocks)

    @classmethod
    def recognises(cls, path: Path) -> bool:
        return (path / SCENES).is_dir() and (path / "splits").is_dir()

    def describe(self) -> Description:
        return rgb_frames(self.size, self.entities, context=self.context, horizon=self.horizon)

    def open(self) -> Splits:
        root = self.existing_path("the shapestacks folder")
        train = self._videos(root, self.blocks, "train")
        test = self._videos(root, self.test_blocks, "eval")
        return published_splits(self.describe(), train, test, every=1, any_start=False)

    def _videos(self, root: Path, blocks: int, split: str) -> list[Video]:
        if not (file := list_file(root, blocks, split)).is_file():
            raise OptionError("path", f"{file} does not exist. Give the shapestacks folder.")
        lines = file.read_text("utf-8-sig", "replace").splitlines()
        return [self._video(root / SCENES / w[0], blocks) for w in map(str.split, lines) if w]

    def _video(self, scene: Path, blocks: int) -> Video:
        for needed in (scene / CENTRES, frame_file(scene, 0)):
            if not needed.is_file():
                raise UserError(f"{needed} does not exist, but the split lists its scene.")
        centres = ArrayFile(scene / CENTRES)
        if centres.shape[1:] != (blocks, 2):
            raise UserError(f"{centres.path} is shaped {centres.shape}, not (T, {blocks}, 2).")

        def read(step: int) -> np.ndarray:
            return resized(picture(frame_file(scene, step)), self.size)

        source = fingerprint(scene / CENTRES) + fingerprint(frame_file(scene, 0))
        return Video(source, padded_entities(centres[...], self.entities), read)
