"""The arrows and heat maps that every classifier with CP modules offers."""

from collections.abc import Callable
from typing import Annotated, Any, TypeAlias

from annotated_types import Ge
from keras import ops

from vp_keras.backend import Noise
from vp_keras.models import Classifier, Picture
from vp_keras.typing import Batch, Fraction, Shape, Tensor
from vpk_cpnet.module import CPModule, Proposals

Point: TypeAlias = tuple[Annotated[int, Ge(0)], Fraction, Fraction]
Through: TypeAlias = Callable[[CPModule, Tensor], Tensor]


class Explained(Classifier):
    """A classifier that draws what its CP modules find.

    Args:
        point: Where `vpk explain` starts its arrows: the frame, from 0, then x and y as fractions
            of it. Default: wherever each module adds most.

    Attributes:
        modules: Each has a `name` of its own, which its pictures take.
    """

    modules: list[CPModule]

    def __init__(self, point: Point | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.point = point

    def network(self, frames: Tensor, training: bool, through: Through) -> Tensor:
        """Returns the logits. It applies each module by calling `through`."""
        raise NotImplementedError

    def grids(self, frames_shape: Shape) -> list[Shape]:
        """The T, H and W of each module's input."""
        return [frames_shape[1:4]] * len(self.modules)

    def logits(self, frames: Tensor, training: bool = False) -> Tensor:
        return self._checked(frames, training, lambda module, x: module(x, training=training))

    def _checked(self, frames: Tensor, training: bool, through: Through) -> Tensor:
        """Runs `network`, but refuses small clips first: within a layer, Keras rewords errors."""
        for module, grid in zip(self.modules, self.grids(tuple(frames.shape)), strict=True):
            module.require_choice(*grid)
        return self.network(frames, training, through)

    @property
    def pictures(self) -> dict[str, Picture]:
        found = {}
        for name in (module.name for module in self.modules):
            found[f"{name}_arrows"] = Picture("arrows", f"One point's proposals in {name}.")
            found[f"{name}_heat"] = Picture("heat", f"How much {name} adds to the features.")
        return found

    def explain(self, inputs: Batch, horizon: int, noise: Noise) -> Batch:
        found = {}

        def through(module: CPModule, x: Tensor) -> Tensor:
            proposals = module.propose(x)
            heat = ops.sum(ops.abs(proposals.branch), axis=-1, keepdims=True)
            found[f"{module.name}_heat"] = heat
            found[f"{module.name}_arrows"] = arrows(proposals, heat, module.shrink, self.point)
            return x + proposals.branch

        return {"prediction": ops.softmax(self._checked(inputs["frames"], False, through))} | found


def arrows(proposals: Proposals, heat: Tensor, shrink: int, point: Point | None) -> Tensor:
    """Returns `(B, k, 7)`, from `point` or else the hottest cell to each of its proposals."""
    batch, length, height, width, _ = ops.shape(heat)
    _, down, across = proposals.grid
    if point is None:
        hottest = ops.argmax(ops.reshape(heat, (batch, -1)), axis=1)
        t, h, w = hottest // (height * width), hottest // width % height, hottest % width
    else:
        places = point[0], int(point[2] * height), int(point[1] * width)
        pairs = zip(places, (length, height, width), strict=True)
        t, h, w = (ops.full((batch,), min(at, size - 1), "int32") for at, size in pairs)
    start = ((t * down + h // shrink) * across + w // shrink)[:, None, None]
    ends, selected = (
        ops.take_along_axis(ops.cast(each, "int32"), start, axis=1)[:, 0]
        for each in (proposals.indices, proposals.winners())
    )

    def centre(index: Tensor) -> list[Tensor]:
        cell = index // (down * across), index % across, index // across % down
        frame, x, y = (ops.cast(each, "float32") for each in cell)
        return [frame, (x + 0.5) * shrink / width, (y + 0.5) * shrink / height]

    columns = *centre(start[:, 0] + ops.zeros_like(ends)), *centre(ends)
    return ops.stack([*columns, ops.cast(selected, "float32")], axis=-1)
