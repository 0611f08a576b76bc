"""From frames to states and back: entity by entity, or the whole frame at once.

`S` counts time steps. Centres are `(B, S, N, 2)` and finite. `shown`, `(B, S, N)`, is 1 for the
entities that are there and 0 for the others.
"""

import math
from collections.abc import Sequence
from typing import Any, Literal

from keras import ops

from vp_keras.layers import Convolution, Layer, crop_boxes, paste_boxes
from vp_keras.typing import Shape, Tensor
from vpk_cvp.blocks import Head, Ladder, Norm, doubled, halved, images, merged, unmerged
from vpk_cvp.encoders import CELLS, Encoder, pooled, unit_cells

Fusion = Literal["early", "mid", "late", "pixel"]
REFINING = {"early": 2, "mid": 1, "late": 0, "pixel": 0}  # Blocks that come after the fusion.
BACKGROUND_MASK = 0.1


def fusion_weights(masks: Tensor, power: float) -> tuple[Tensor, Tensor]:
    """Returns the entities' and the background's shares of each pixel, for masks `(B, S, N, ...)`.

    Masks are taken relative to the background's, and in float32, so that no power underflows.
    """
    odds = ops.cast(masks, "float32") / BACKGROUND_MASK
    odds = odds if power == 1 else ops.exp(power * ops.log(ops.maximum(odds, 1e-7)))
    background = 1 / (1 + ops.sum(odds, axis=2))
    return odds * background[:, :, None], background


class Scene(Layer):
    """An encoder and its decoder.

    Args:
        widths: Filters of the decoder's blocks, coarsest first.
        half_size: Half the side of an entity's square box, as a share of the frame's shorter side.

    Attributes:
        appearance_size: The length of a flattened appearance.
    """

    appearance_size: int

    def __init__(
        self, encoder: Encoder, widths: Sequence[int], norm: Norm, half_size: float, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.encoder = encoder
        self.widths, self.norm, self.half_size = tuple(widths), norm, half_size
        self.fused_at = len(widths)  # Blocks before the fusion.

    def build(self, frames_shape: Shape) -> None:
        self.size, self.channels = tuple(frames_shape[-3:-1]), frames_shape[-1]
        self.canvas = halved(self.size, len(self.widths) - self.fused_at)
        self.encoder.build(frames_shape)
        widths, dtype = self.widths[: self.fused_at], self.dtype_policy
        coarsest, *skips = self.encoder.feature_widths[: self.fused_at]
        self.background = Ladder(widths, self.norm, skips, dtype=dtype)
        self.background.build(images(coarsest))
        self.foreground = Ladder(widths, self.norm, dtype=dtype)
        self.foreground.build(images(self.encoder.channels))

    @property
    def half_sizes(self) -> Tensor:
        """`(x, y)`, as shares of the frame's width and height."""
        shares = [self.half_size * min(self.size) / side for side in self.size[::-1]]
        return ops.convert_to_tensor(shares, "float32")

    def encode(
        self, frames: Tensor, centres: Tensor, shown: Tensor, training: bool = False
    ) -> tuple[Tensor, Tensor]:
        """Returns the appearances `(B, S, nodes, appearance_size)`, and step 0's background."""
        raise NotImplementedError

    def decode(
        self,
        appearance: Tensor,
        centres: Tensor,
        shown: Tensor,
        background: Tensor,
        training: bool = False,
    ) -> tuple[Tensor, Tensor]:
        """Returns the frames, and each entity's share of each pixel, `(B, S, N, h, w, 1)`."""
        raise NotImplementedError

    def _read(
        self, frames: Tensor, pictures: Tensor, counted: Tensor, training: bool
    ) -> tuple[Tensor, Tensor]:
        """Returns the pictures' maps, and the background of the first of `frames`."""
        features, maps = self.encoder(frames[:, 0], merged(pictures), counted, training=training)
        coarsest, *skips = features[: self.fused_at]
        return maps, self.background(coarsest, size=self.canvas, skips=skips, training=training)

    def _head(self) -> Head:
        head = Head(self.channels, dtype=self.dtype_policy)
        head.build(images(self.widths[-1]))
        return head


class Entities(Scene):
    """Each entity is read from its box, and decoded into a patch and a mask that go back there."""

    def __init__(self, fusion: Fusion, mask_power: float, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.fusion, self.mask_power = fusion, mask_power
        self.fused_at -= REFINING[fusion]
        self.appearance_size = CELLS**2 * self.encoder.channels

    def build(self, frames_shape: Shape) -> None:
        super().build(frames_shape)
        fused, dtype = images(self.widths[self.fused_at - 1]), self.dtype_policy
        self.mask = Convolution(1, 1, use_bias=True, dtype=dtype)
        self.mask.build(fused)
        self.head = self._head()
        if self.fusion == "pixel":
            self.background_head = self._head()
        elif REFINING[self.fusion]:
            self.refine = Ladder(self.widths[self.fused_at :], self.norm, dtype=dtype)
            self.refine.build(fused)

    def encode(
        self, frames: Tensor, centres: Tensor, shown: Tensor, training: bool = False
    ) -> tuple[Tensor, Tensor]:
        size = self.encoder.crop_size(self.size)
        crops = crop_boxes(frames[:, :, None], centres, self.half_sizes, size)
        maps, background = self._read(frames, crops, merged(shown, 0), training)
        if self.fusion == "pixel":
            background = self.background_head(background, training=training)
        appearance = ops.reshape(pooled(maps), (*ops.shape(shown), self.appearance_size))
        return unit_cells(appearance, self.encoder.channels), background

    def decode(
        self,
        appearance: Tensor,
        centres: Tensor,
        shown: Tensor,
        background: Tensor,
        training: bool = False,
    ) -> tuple[Tensor, Tensor]:
        leading, side = ops.shape(shown), CELLS << (self.fused_at - 1)
        cells = ops.reshape(appearance, (-1, CELLS, CELLS, self.encoder.channels))
        patches = self.foreground(
            cells, size=(side, side), training=training, counted=merged(shown, 0)
        )
        masks = ops.cast(unmerged(ops.sigmoid(self.mask(patches)), leading), "float32")
        if self.fusion == "pixel":
            patches = self.head(patches, training=training)
        patches, masks = (
            paste_boxes(each, centres, self.half_sizes, self.canvas)
            for each in (unmerged(patches, leading), masks * shown[..., None, None, None])
        )
        shares, rest = (ops.cast(w, patches.dtype) for w in fusion_weights(masks, self.mask_power))
        x = merged(ops.sum(shares * patches, axis=2) + rest * background[:, None])
        if REFINING[self.fusion]:
            x = doubled(self.refine(x, size=halved(self.size, 1), training=training), self.size)
        if self.fusion != "pixel":
            x = self.head(x, training=training)
        return unmerged(x, leading[:2]), shares


class WholeFrame(Scene):
    """No-Factor: one appearance decodes to a whole foreground, which shows through the boxes."""

    def build(self, frames_shape: Shape) -> None:
        super().build(frames_shape)
        self.cells = (*self.encoder.map_size(self.size), self.encoder.channels)
        self.appearance_size = math.prod(self.cells)
        self.head, self.background_head = self._head(), self._head()

    def encode(
        self, frames: Tensor, centres: Tensor, shown: Tensor, training: bool = False
    ) -> tuple[Tensor, Tensor]:
        counted = ops.ones_like(merged(shown[:, :, 0], 0))
        maps, background = self._read(frames, frames, counted, training)
        appearance = ops.reshape(maps, (*ops.shape(shown)[:2], 1, self.appearance_size))
        background = self.background_head(background, training=training)
        return unit_cells(appearance, self.encoder.channels), background

    def decode(
        self,
        appearance: Tensor,
        centres: Tensor,
        shown: Tensor,
        background: Tensor,
        training: bool = False,
    ) -> tuple[Tensor, Tensor]:
        cells = ops.reshape(appearance, (-1, *self.cells))
        x = self.head(self.foreground(cells, size=self.size, training=training), training=training)
        # With as many pixels as the box covers, its edge is one pixel wide.
        side = max(1, round(2 * self.half_size * min(self.size)))
        patches = ops.ones((side, side, 1), "float32") * shown[..., None, None, None]
        boxes = paste_boxes(patches, centres, self.half_sizes, self.size)
        union = ops.cast(ops.max(boxes, axis=2), x.dtype)
        return union * unmerged(x, ops.shape(shown)[:2]) + (1 - union) * background[:, None], boxes
