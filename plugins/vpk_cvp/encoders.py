"""From pictures to appearances, and to the features that the background is decoded from."""

from collections.abc import Sequence
from typing import Any

from keras import ops

from vp_keras.errors import UserError
from vp_keras.layers import Convolution, Layer, ResNet
from vp_keras.typing import Shape, Tensor
from vpk_cvp.blocks import Block, Size, halved, images

CELLS = 2  # An entity's appearance is this many cells high and wide.
RESNET_LEVELS = 6


def unit_cells(appearance: Tensor, channels: int) -> Tensor:
    """Gives norm 1 to each cell of flattened appearances `(..., cells × channels)`."""
    cells = ops.reshape(ops.cast(appearance, "float32"), (-1, channels))
    cells = cells * ops.rsqrt(ops.sum(ops.square(cells), -1, keepdims=True) + 1e-12)
    return ops.reshape(cells, ops.shape(appearance))


class Encoder(Layer):
    """Reads first frames for their backgrounds, and pictures of entities for their appearance.

    Args:
        channels: Of an appearance's cell.
        widths: The decoder's. An encoder halves a picture once for each but the first.

    Shapes:
        frames: `(B, H, W, C)`.
        pictures: `(P, h, w, C)`, with `counted` `(P,)`, which is 0 for padding.
        returns: The frames' features, coarsest first; and the pictures' maps of `channels`.
    """

    feature_widths: tuple[int, ...]

    def __init__(self, channels: int, widths: Sequence[int], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.channels, self.halvings = channels, len(widths) - 1

    def crop_size(self, frame: Size) -> Size:
        """The size that an entity's box is read at."""
        raise NotImplementedError

    def map_size(self, picture: Size) -> Size:
        return halved(picture, self.halvings)


class ResNetEncoder(Encoder):
    """The paper's: one ResNet-18 for both, and two more convolutions for the pictures."""

    def __init__(self, channels: int, widths: Sequence[int], **kwargs: Any) -> None:
        super().__init__(channels, widths, **kwargs)
        self.resnet = ResNet(18, dtype=self.dtype_policy)
        self.feature_widths = self.resnet.widths[:0:-1]
        self.block = Block(self.resnet.widths[-1], slope=0.01, dtype=self.dtype_policy)
        self.head = Convolution(channels, 3, use_bias=True, dtype=self.dtype_policy)

    def crop_size(self, frame: Size) -> Size:
        return frame

    def build(self, frames_shape: Shape) -> None:
        *_, height, width, channels = frames_shape
        if channels not in (1, 3) or min(self.map_size((height, width))) < CELLS:
            raise UserError(
                f"CVP's ResNet needs grey or RGB frames of over 32 pixels a side, not {height}×"
                f"{width}×{channels}. Set data.size, or start from the recipe cvp/stacks."
            )
        self.resnet.build(images(3))
        for layer in (self.block, self.head):
            layer.build(images(self.block.filters))

    def call(
        self, frames: Tensor, pictures: Tensor, counted: Tensor, training: bool = False
    ) -> tuple[list[Tensor], Tensor]:
        # In one batch, so that training normalises both by the statistics that inference keeps.
        clips = ops.shape(frames)[0]
        both = ResNet.normalise(ops.concatenate([frames, pictures]))
        counted = ops.concatenate([ops.ones((clips,), counted.dtype), counted])
        features = self.resnet(both, training=training, counted=counted)
        maps = self.head(self.block(features[-1][clips:], training=training), training=training)
        return [each[:clips] for each in features[:0:-1]], maps


class SmallEncoder(Encoder):
    """Strided convolutions, for small frames. The frames and the pictures have their own."""

    def __init__(self, channels: int, widths: Sequence[int], **kwargs: Any) -> None:
        super().__init__(channels, widths, **kwargs)
        options = {"stride": 2, "dtype": self.dtype_policy}
        coarser = widths[-2::-1]
        self.of_frames = [Block(width, **options) for width in coarser]
        self.of_pictures = [Block(width, **options) for width in coarser[:-1]]
        self.of_pictures.append(Block(channels, slope=1.0, **options))

    def crop_size(self, frame: Size) -> Size:
        return CELLS << self.halvings, CELLS << self.halvings

    def build(self, frames_shape: Shape) -> None:
        for blocks in (self.of_frames, self.of_pictures):
            channels = frames_shape[-1]
            for block in blocks:
                block.build(images(channels))
                channels = block.filters
        self.feature_widths = (*(b.filters for b in self.of_frames[::-1]), frames_shape[-1])

    def call(
        self, frames: Tensor, pictures: Tensor, counted: Tensor, training: bool = False
    ) -> tuple[list[Tensor], Tensor]:
        features, maps = [2 * frames - 1], 2 * pictures - 1
        for block in self.of_frames:
            features.append(block(features[-1]))
        for block in self.of_pictures:
            maps = block(maps)
        return features[::-1], maps


def pooled(maps: Tensor) -> Tensor:
    """Averages to 2×2 cells. For the paper's 7×7 that is a window of 4 and a stride of 3."""
    strides = tuple(side // CELLS for side in maps.shape[1:3])
    window = tuple(side - side // CELLS for side in maps.shape[1:3])
    return maps if window == (1, 1) else ops.average_pool(maps, window, strides, "valid")
