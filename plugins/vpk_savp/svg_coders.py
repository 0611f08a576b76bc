"""SVG's frame encoders and decoders, in the styles of DCGAN and VGG."""

import math
from collections.abc import Callable
from typing import Any, Literal

from keras import ops

from vp_keras.layers import BatchNorm, Convolution, Doubling, Halving, Layer, repeat_pixels
from vp_keras.typing import Shape, Tensor

Style = Literal["dcgan", "vgg"]
Function = Callable[[Tensor], Tensor]

INIT_LIMIT = 0.02 * math.sqrt(3)  # Uniform weights with the paper's standard deviation.
SLOPE = 0.2


class Block(Layer):
    """A convolution, batch normalisation and a leaky ReLU; or, if it is `last`, a sigmoid.

    Args:
        filters: Output channels.
        resize: A 4×4 convolution that halves or doubles the frame, or a 3×3 one that keeps it.
        last: Whether it makes the frame.
    """

    def __init__(
        self,
        filters: int,
        resize: Literal["halve", "double", "keep"],
        last: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.filters, self.resize = filters, resize
        self.convolution = self.make_convolution(use_bias=last)
        self.norm = None if last else BatchNorm(dtype=self.dtype_policy)

    def make_convolution(self, use_bias: bool = False) -> Layer:
        kinds = {"halve": (Halving, 4), "double": (Doubling, 4), "keep": (Convolution, 3)}
        kind, size = kinds[self.resize]
        options = {"use_bias": use_bias, "init_limit": INIT_LIMIT, "dtype": self.dtype_policy}
        return kind(self.filters, size, **options)

    def build(self, input_shape: Shape) -> None:
        self.convolution.build(input_shape)
        if self.norm is not None:
            self.norm.build((self.filters,))

    def prepare(self, like: Tensor, share: Tensor | None) -> Callable[..., Tensor]:
        """The result takes the input, and optionally a term to add to its convolution."""
        convolve = _prepared(self.convolution, like, share)

        def apply(x: Tensor, term: Tensor | None = None) -> Tensor:
            y = convolve(x) if term is None else convolve(x) + term
            if self.norm is None:
                return ops.sigmoid(y)
            return ops.leaky_relu(self.norm.apply(y, share), SLOPE)

        return apply


class Coder(Layer):
    """What the encoder and the decoder share. Each method's `share` is that of `BatchNorm`.

    Args:
        style: `dcgan` or `vgg`.
        filters: Channels of each level, finest first.
        features: Length of a frame's code.
    """

    def __init__(
        self, style: Style, filters: tuple[int, ...], features: int, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.vgg, self.filters, self.features = style == "vgg", tuple(filters), features
        self.norm = BatchNorm(dtype=self.dtype_policy)

    def depth(self, level: int) -> int:
        """How many blocks a level has."""
        return (2 if level < 2 else 3) if self.vgg else 1

    def coarsest(self, frame_shape: Shape) -> tuple[int, int, int]:
        height, width = (side >> len(self.filters) for side in frame_shape[1:3])
        return height, width, self.filters[-1]

    def make_dense(self, units: int) -> Convolution:
        return Convolution(units, 1, init_limit=INIT_LIMIT, dtype=self.dtype_policy)

    def make_blocks(self, widths: list[int], resize: Any, last: bool = False) -> list[Block]:
        """Returns built blocks that lead from `widths[0]` channels through the other widths."""
        blocks = []
        for index, width in enumerate(widths[1:], start=1):
            ends = last and index == len(widths) - 1
            blocks.append(Block(width, resize, ends, dtype=self.dtype_policy))
            blocks[-1].build((None, None, None, widths[index - 1]))
        return blocks


class Encoder(Coder):
    """Maps frames `(B, H, W, C)` to codes `(B, 1, 1, features)` and each level's skip."""

    def build(self, frame_shape: Shape) -> None:
        widths, resize = (frame_shape[-1], *self.filters), "keep" if self.vgg else "halve"
        self.levels = [
            self.make_blocks([widths[level], *[width] * self.depth(level)], resize)
            for level, width in enumerate(self.filters)
        ]
        # A valid convolution as large as its input.
        self.flat = math.prod(self.coarsest(frame_shape))
        self.to_code = self.make_dense(self.features)
        self.to_code.build((None, 1, 1, self.flat))
        self.norm.build((self.features,))

    def prepare(
        self, like: Tensor, share: Tensor | None = None
    ) -> Callable[[Tensor], tuple[Tensor, list[Tensor]]]:
        levels = [
            [block.prepare(like[:, :: 2**level, :: 2**level], share) for block in blocks]
            for level, blocks in enumerate(self.levels)
        ]

        def encode(x: Tensor) -> tuple[Tensor, list[Tensor]]:
            skips = []
            for blocks in levels:
                for block in blocks:
                    x = block(x)
                skips.append(x)
                if self.vgg:
                    x = _max_pool(x)
            code = self.to_code(ops.reshape(x, (-1, 1, 1, self.flat)))
            return ops.tanh(self.norm.apply(code, share)), skips

        return encode


class Decoder(Coder):
    """Maps codes and skips back to frames.

    Each level begins by convolving its input joined to its skip. That is a sum of two
    convolutions, and the skip's is kept apart: it is the same for every predicted frame.
    """

    def build(self, frame_shape: Shape) -> None:
        self.start = self.coarsest(frame_shape)
        self.from_code = self.make_dense(math.prod(self.start))
        self.from_code.build((None, 1, 1, self.features))
        self.norm.build(self.start)
        widths, resize = (frame_shape[-1], *self.filters), "keep" if self.vgg else "double"
        self.levels = [
            self.make_blocks([*[width] * self.depth(level), widths[level]], resize, level == 0)
            for level, width in enumerate(self.filters)
        ]
        self.of_skips = [blocks[0].make_convolution() for blocks in self.levels]
        for layer, width in zip(self.of_skips, self.filters, strict=True):
            layer.build((None, None, None, width))

    def skip_terms(self, skips: list[Tensor], share: Tensor | None = None) -> list[Tensor]:
        """Returns what each skip adds to the first convolution of its level."""
        pairs = zip(self.of_skips, skips, strict=True)
        return [_prepared(layer, skip, share)(skip) for layer, skip in pairs]

    def prepare(self, terms: list[Tensor], share: Tensor | None = None) -> Function:
        levels = [
            (term, [block.prepare(term, share) for block in blocks])
            for term, blocks in zip(terms, self.levels, strict=True)
        ]

        def decode(code: Tensor) -> Tensor:
            x = ops.reshape(self.from_code(code), (-1, *self.start))
            x = ops.leaky_relu(self.norm.apply(x, share), SLOPE)
            for term, (first, *rest) in reversed(levels):
                x = first(repeat_pixels(x) if self.vgg else x, term)
                for block in rest:
                    x = block(x)
            return x

        return decode


def _prepared(layer: Layer, like: Tensor, share: Tensor | None) -> Function:
    return layer.prepare(like, share is not None) if isinstance(layer, Convolution) else layer


def _max_pool(x: Tensor) -> Tensor:
    """Over 2×2 squares. Under XLA, `ops.max_pool` and its gradient take a tenth of an update."""
    _, height, width, channels = x.shape
    x = ops.reshape(x, (-1, 2, width * channels))
    x = ops.reshape(ops.maximum(x[:, 0], x[:, 1]), (-1, height // 2, width // 2, 2 * channels))
    return ops.maximum(x[..., :channels], x[..., channels:])
