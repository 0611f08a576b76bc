"""CPNet on a ResNet, and C2D, which is the same without its modules."""

from pathlib import Path
from typing import Annotated, Any, Literal

import keras
from annotated_types import Ge, Lt
from keras import ops

from vp_keras.errors import OptionError, UserError
from vp_keras.layers import ResNet, serializable
from vp_keras.models import TrainingStep
from vp_keras.typing import Batch, Count, Shape, Tensor
from vpk_cpnet.explained import Explained, Through
from vpk_cpnet.module import CPModule


@serializable
class CPNet(Explained):
    """Classifies clips with a 2D ResNet and correspondence proposals (Liu, Lee and Jin, 2019).

    Args:
        depth: Of the ResNet. 50 and 101 take the bottleneck form of the module.
        blocks: The residual blocks that get a CP module, such as `[res3_2, res4_1]`. Stages are
            res2 to res5, and their blocks count from 1. Default: the last two of res3 and the last
            three of res4. With `[]` this is the C2D baseline.
        k: Proposals for each point. Default: 8, or 4 with bottlenecks.
        shrink: By how much the modules of each of the four stages reduce their grid's sides.
        stem_stride: 2 for frames of 224 pixels, 1 for 112 or fewer.
        filters: Channels of the stem. ImageNet's weights need 64.
        dropout: The share of the pooled features that training drops.
        pretrained: Whether a new run starts from timm's ImageNet weights, which are downloaded.
        weights: A folder that holds those weights as `model.safetensors`, in place of the download.
    """

    def __init__(
        self,
        depth: Literal[18, 34, 50, 101] = 18,
        blocks: list[str] | None = None,
        k: Count | None = None,
        shrink: tuple[Count, Count, Count, Count] = (2, 2, 1, 1),
        stem_stride: Literal[1, 2] = 2,
        filters: Count = 64,
        dropout: Annotated[float, Ge(0), Lt(1)] = 0.5,
        pretrained: bool = True,
        weights: Path | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if pretrained and filters != 64:
            raise OptionError("filters", "ImageNet's weights need 64. Or set pretrained: false.")
        if weights is not None and not pretrained:
            raise OptionError("weights", "They would not be read, since `pretrained` is false.")
        self.dropout = dropout
        self.pretrained = pretrained
        self.folder = weights
        self.resnet = ResNet(depth, stem_stride, filters, dtype=self.dtype_policy)
        self.stem_stride = stem_stride
        self.places = _places(blocks, self.resnet.counts)
        bottleneck = depth >= 50
        k = k or (4 if bottleneck else 8)
        self.modules = [
            CPModule(k, shrink[stage], bottleneck, name=_name(stage, at), dtype=self.dtype_policy)
            for stage, at in self.places
        ]

    def build(self, input_shape: Shape) -> None:
        channels = input_shape[-1]
        if self.pretrained and channels not in (1, 3):
            raise UserError(
                f"ImageNet's weights are for RGB or grey, not {channels} channels. "
                "Set model.pretrained=false."
            )
        self.resnet.build((None, None, None, 3 if channels == 1 else channels))
        grids = self.grids(input_shape)
        for module, grid, (stage, _) in zip(self.modules, grids, self.places, strict=True):
            module.build((None, *grid, self.resnet.widths[stage]))
        # A quiet head sends no large first gradients into the pretrained weights.
        small = keras.initializers.RandomNormal(stddev=0.01)
        self.head = keras.layers.Dense(
            self.classes, kernel_initializer=small, dtype=self.dtype_policy
        )
        self.head.build((None, self.resnet.widths[-1]))

    def grids(self, frames_shape: Shape) -> list[Shape]:
        _, length, *sides, _ = frames_shape
        strides = (self.stem_stride * 2 << stage for stage, _ in self.places)
        return [(length, *(side and -(-side // stride) for side in sides)) for stride in strides]

    def load_pretrained(self) -> None:
        if self.pretrained:
            self.resnet.load_imagenet(self.folder, "model.weights")

    def features(self, frames: Tensor, training: bool, through: Through) -> Tensor:
        """The last stage's mean over time and space, `(B, F)`."""
        batch, length, *frame_shape = ops.shape(frames)
        modules = dict(zip(self.places, self.modules, strict=True))

        def before_relu(stage: int, block: int, x: Tensor) -> Tensor:
            if (stage, block) not in modules:
                return x
            shape = ops.shape(x)[1:]
            clips = through(modules[stage, block], ops.reshape(x, (batch, length, *shape)))
            return ops.reshape(clips, (-1, *shape))

        images = ops.reshape(frames, (-1, *frame_shape))
        if frame_shape[-1] in (1, 3):
            images = ResNet.normalise(images)
        x = self.resnet(images, training=training, before_relu=before_relu)[-1]
        return ops.mean(ops.reshape(x, (batch, -1, x.shape[-1])), axis=1)

    def network(self, frames: Tensor, training: bool, through: Through) -> Tensor:
        return self.head(self.features(frames, training, through))

    def loss_terms(self, batch: Batch, step: TrainingStep) -> dict[str, Tensor]:
        x = self.features(batch["frames"], True, lambda module, x: module(x, training=True))
        kept = step.noise.fold("dropout").uniform(x.shape[-1]) >= self.dropout
        return self.label_loss(batch, self.head(x * ops.cast(kept, x.dtype) / (1 - self.dropout)))


def _name(stage: int, block: int) -> str:
    return f"res{stage + 2}_{block + 1}"


def _places(names: list[str] | None, counts: tuple[int, ...]) -> list[tuple[int, int]]:
    """The stage and block, each from 0, of every module."""
    if names is None:
        return [
            (stage, b) for stage, last in ((1, 2), (2, 3)) for b in range(counts[stage])[-last:]
        ]
    known = {_name(s, b): (s, b) for s, count in enumerate(counts) for b in range(count)}
    for name in names:
        if name not in known:
            ranges = (f"{_name(s, 0)} to {_name(s, count - 1)}" for s, count in enumerate(counts))
            raise OptionError("blocks", f"There is no {name!r}, only {', '.join(ranges)}.")
    return sorted({known[name] for name in names})
