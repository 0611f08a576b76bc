"""ResNet (He et al., 2016), laid out as torchvision's and timm's so that their weights fit."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Literal

import keras
from keras import ops

from vp_keras.errors import UserError
from vp_keras.layers.base import Layer, serializable
from vp_keras.layers.batch_norm import BatchNorm
from vp_keras.layers.convolution import prepare
from vp_keras.layers.pretrained import pretrained_arrays
from vp_keras.typing import Count, Shape, Tensor

BLOCKS = {18: (2, 2, 2, 2), 34: (3, 4, 6, 3), 50: (3, 4, 6, 3), 101: (3, 4, 23, 3)}
BATCH_NORM_NAMES = ("weight", "bias", "running_mean", "running_var")


class _Unit(Layer):
    """A convolution, then batch norm.

    It pads both sides alike, as PyTorch does. At stride 2, "same" padding would be a pixel off.
    """

    def __init__(self, filters: int, kernel_size: int, stride: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.filters = filters
        self.kernel_size = kernel_size
        self.stride = stride
        self.norm = BatchNorm(dtype=self.dtype_policy)

    def build(self, input_shape: Shape) -> None:
        shape = self.kernel_size, self.kernel_size, input_shape[-1], self.filters
        self.kernel = self.add_weight(shape=shape, initializer="he_normal", name="kernel")
        self.norm.build((None, None, None, self.filters))

    def call(self, x: Tensor, training: bool = False, counted: Tensor | None = None) -> Tensor:
        kernel = ops.cast(self.kernel, self.compute_dtype)
        if self.stride == 1 or self.kernel_size == 1:
            x = x if self.stride == 1 else x[:, :: self.stride, :: self.stride]
            y = prepare(kernel, x, training, once=True)(x)
        else:
            y = ops.conv(_pad(x, self.kernel_size // 2), kernel, self.stride, "valid")
        return self.norm(y, training=training, counted=counted)


class _Block(Layer):
    """A residual block up to its sum: the last ReLU is the caller's."""

    def __init__(self, filters: int, stride: int, bottleneck: bool, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.stride = stride
        plan = [(filters, 3, stride), (filters, 3, 1)]
        if bottleneck:
            plan = [(filters, 1, 1), (filters, 3, stride), (4 * filters, 1, 1)]
        self.units = [_Unit(*each, dtype=self.dtype_policy) for each in plan]
        self.shortcut: _Unit | None = None

    def build(self, input_shape: Shape) -> None:
        channels = input_shape[-1]
        for unit in self.units:
            unit.build((None, None, None, channels))
            channels = unit.filters
        if self.stride != 1 or channels != input_shape[-1]:
            self.shortcut = _Unit(channels, 1, self.stride, dtype=self.dtype_policy)
            self.shortcut.build(input_shape)

    def call(self, x: Tensor, training: bool = False, counted: Tensor | None = None) -> Tensor:
        mode = {"training": training, "counted": counted}
        y = self.units[0](x, **mode)
        for unit in self.units[1:]:
            y = unit(ops.relu(y), **mode)
        return y + (x if self.shortcut is None else self.shortcut(x, **mode))


@serializable
class ResNet(Layer):
    """A ResNet without its pooling and classifier.

    Bottlenecks stride their 3×3 convolution and batch norm's epsilon is 1e-5, as timm's and
    torchvision's weights need. Those weights expect images that went through `normalise`.

    Args:
        depth: Layers. 50 and 101 have bottleneck blocks, whose outputs are 4 times as wide.
        stem_stride: Of the first convolution. 1 gives 112×112 images the features' usual sizes.
        filters: Channels of the stem. The stages have 1, 2, 4 and 8 times as many.

    Shapes:
        `(N, H, W, C)` to a list of the four stages' features, with `widths` channels. At
        `stem_stride` 2 their sides are 1/4, 1/8, 1/16 and 1/32 of the image's, rounded up.
    """

    MEAN = (0.485, 0.456, 0.406)
    STD = (0.229, 0.224, 0.225)

    def __init__(
        self,
        depth: Literal[18, 34, 50, 101] = 18,
        stem_stride: Literal[1, 2] = 2,
        filters: Count = 64,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.depth = depth
        self.counts = BLOCKS[depth]  # Blocks in each stage.
        self.places = tuple((s, b) for s, count in enumerate(self.counts) for b in range(count))
        bottleneck = depth >= 50
        self.widths = tuple((filters << stage) * (4 if bottleneck else 1) for stage in range(4))
        self.stem = _Unit(filters, 7, stem_stride, dtype=self.dtype_policy)
        self.blocks = [
            _Block(filters << s, 2 if s and not b else 1, bottleneck, dtype=self.dtype_policy)
            for s, b in self.places
        ]

    @classmethod
    def normalise(cls, images: Tensor) -> Tensor:
        """Takes RGB or grey in [0, 1] to RGB in ImageNet's standard scores."""
        mean, std = (ops.convert_to_tensor(each, images.dtype) for each in (cls.MEAN, cls.STD))
        return (images - mean) / std

    def build(self, input_shape: Shape) -> None:
        self.stem.build(input_shape)
        channels = self.stem.filters
        for block in self.blocks:
            block.build((None, None, None, channels))
            channels = block.units[-1].filters

    def call(
        self,
        images: Tensor,
        training: bool = False,
        before_relu: Callable[[int, int, Tensor], Tensor] | None = None,
        counted: Tensor | None = None,
    ) -> list[Tensor]:
        """Returns each stage's features.

        Args:
            before_relu: Given the stage (0 to 3), the block's place in it and the block's sum,
                it returns what the block's last ReLU gets in place of that sum.
            counted: `(N,)`: 0 for the images that are padding, which batch norm leaves out.
        """
        x = ops.relu(self.stem(images, training=training, counted=counted))
        x = ops.max_pool(_pad(x, 1), 3, 2, "valid")  # After a ReLU, zeros never win.
        features = {}
        for (stage, index), block in zip(self.places, self.blocks, strict=True):
            x = block(x, training=training, counted=counted)
            x = features[stage] = ops.relu(before_relu(stage, index, x) if before_relu else x)
        return list(features.values())

    def load_imagenet(self, folder: Path | None, option: str) -> None:
        """Sets the built layer's weights to those of `timm/resnet<depth>.a1_in1k`.

        Args:
            folder: Holds `model.safetensors`, with timm's or torchvision's names. Without it the
                weights are downloaded once.
            option: How messages name the option that gives `folder`.
        """
        if tuple(self.stem.kernel.shape[2:]) != (3, 64):
            channels, filters = self.stem.kernel.shape[2:]
            raise UserError(
                "ImageNet's weights need 3 channels and a ResNet of 64 filters, "
                f"not {channels} and {filters}."
            )
        weights = dict(self._named_weights())
        shapes = {
            name: tuple(weight.shape[i] for i in ((3, 2, 0, 1) if weight.ndim == 4 else (0,)))
            for name, weight in weights.items()
        }
        arrays = pretrained_arrays(shapes, f"timm/resnet{self.depth}.a1_in1k", folder, option)
        for name, weight in weights.items():
            weight.assign(arrays[name].transpose(2, 3, 1, 0) if weight.ndim == 4 else arrays[name])

    def _named_weights(self) -> Iterator[tuple[str, keras.Variable]]:
        units = [("conv1", "bn1", self.stem)]
        for (stage, index), block in zip(self.places, self.blocks, strict=True):
            at = f"layer{stage + 1}.{index}"
            units += [(f"{at}.conv{i}", f"{at}.bn{i}", u) for i, u in enumerate(block.units, 1)]
            if block.shortcut is not None:
                units.append((f"{at}.downsample.0", f"{at}.downsample.1", block.shortcut))
        for convolution, name, unit in units:
            yield f"{convolution}.weight", unit.kernel
            norm = unit.norm
            weights = norm.gamma, norm.beta, norm.moving_mean, norm.moving_variance
            yield from zip((f"{name}.{each}" for each in BATCH_NORM_NAMES), weights, strict=True)


def _pad(x: Tensor, margin: int) -> Tensor:
    return ops.pad(x, [(0, 0), (margin, margin), (margin, margin), (0, 0)])
