"""Type aliases that need no backend."""

from typing import Annotated, Any, TypeAlias

from annotated_types import Ge, Gt, Le

Tensor: TypeAlias = Any
Shape: TypeAlias = tuple[Any, ...]
Batch: TypeAlias = dict[str, Tensor]

MAX_FRAMES = 10_000
MAX_SIDE = 16_384

# Recipes enforce these bounds on the options that carry them.
Count: TypeAlias = Annotated[int, Ge(1)]
FrameCount: TypeAlias = Annotated[int, Ge(1), Le(MAX_FRAMES)]
Side: TypeAlias = Annotated[int, Ge(1), Le(MAX_SIDE)]
Positive: TypeAlias = Annotated[float, Gt(0)]
Fraction: TypeAlias = Annotated[float, Ge(0), Le(1)]
