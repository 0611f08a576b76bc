"""Type aliases that need no backend."""

from typing import Annotated, Any, TypeAlias

from annotated_types import Ge, Gt, Le

Tensor: TypeAlias = Any
Shape: TypeAlias = tuple[Any, ...]
Batch: TypeAlias = dict[str, Tensor]

MAX_FRAMES = 10_000
MAX_SIDE = 16_384
MAX_LAYERS = 256

# Recipes enforce these bounds on the options that carry them.
Count: TypeAlias = Annotated[int, Ge(1), Le(2**31 - 1)]
Depth: TypeAlias = Annotated[int, Ge(1), Le(MAX_LAYERS)]
FrameCount: TypeAlias = Annotated[int, Ge(1), Le(MAX_FRAMES)]
ClipCount: TypeAlias = Annotated[int, Ge(1), Le(10**6)]
Side: TypeAlias = Annotated[int, Ge(1), Le(MAX_SIDE)]
Positive: TypeAlias = Annotated[float, Gt(0)]
Fraction: TypeAlias = Annotated[float, Ge(0), Le(1)]
