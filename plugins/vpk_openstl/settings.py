"""The settings of OpenSTL that shape a model, under its names."""

import dataclasses
import functools
import reprlib
from collections.abc import Callable, Mapping
from typing import Annotated, Any, Literal

import pydantic
from annotated_types import Ge, Gt, Le, Lt, MaxLen, MinLen

from vp_keras.components import Component, options
from vp_keras.errors import UserError
from vp_keras.typing import FrameCount, Side
from vpk_openstl.pickles import Call

MAX_LAYERS = 256
TENSORS = "the tensors' names and shapes"


def _listed(value: Any) -> Any:
    return str(value).split(",") if isinstance(value, str | int) else value


Depth = Annotated[int, Ge(2), Le(MAX_LAYERS)]
Rate = Annotated[float, Ge(0), Lt(1)]
Widths = Annotated[list[Side], MinLen(1), MaxLen(MAX_LAYERS), pydantic.BeforeValidator(_listed)]


@dataclasses.dataclass
class Settings(Component):
    """Each is None until a file, the command line or the tensors' shapes give it.

    Args:
        method: `ConvLSTM`, `PredRNN`, `PredRNNpp`, `MIM`, `SimVP` or `TAU`, in any case.
        dataname: Gives the shape, the lengths and the data to score on: `mmnist`, `mfmnist`,
            `mmnist_cifar`, `kth`, `kth20`, `kth40`, `taxibj`, `human` or `kitticaltech`.
        in_shape: `[T, C, H, W]` of the context.
        pre_seq_length: Frames in the context.
        aft_seq_length: Frames to predict by default.
        total_length: Their sum.
        num_hidden: Filters of each recurrent layer, such as `128,128,128,128`.
        filter_size: Side of the recurrent kernels.
        patch_size: Squares of this side are folded into channels.
        stride: Always 1.
        layer_norm: Whether each gate convolution has a per-pixel layer norm.
        model_type: SimVP's translator: `gSTA` or `tau`.
        hid_S: Channels of SimVP's encoder and decoder.
        hid_T: Channels of its translator.
        N_S: Layers of its encoder, and of its decoder.
        N_T: Blocks of its translator.
        spatio_kernel_enc: Side of the encoder's kernels.
        spatio_kernel_dec: Side of the decoder's.
        mlp_ratio: How much a block's MLP widens.
        drop: Dropout in those MLPs, for fine-tuning.
        drop_path: The last block's drop path, for fine-tuning.
        alpha: The weight of TAU's regulariser, for fine-tuning.
    """

    method: str | None = None
    dataname: str | None = None
    in_shape: tuple[FrameCount, Side, Side, Side] | None = None
    pre_seq_length: FrameCount | None = None
    aft_seq_length: FrameCount | None = None
    total_length: FrameCount | None = None
    num_hidden: Widths | None = None
    filter_size: Side | None = None
    patch_size: Side | None = None
    stride: Literal[1] | None = None
    layer_norm: bool | None = None
    model_type: str | None = None
    hid_S: Side | None = None
    hid_T: Side | None = None
    N_S: Depth | None = None
    N_T: Depth | None = None
    spatio_kernel_enc: Side | None = None
    spatio_kernel_dec: Side | None = None
    mlp_ratio: Annotated[float, Gt(0), Le(1024)] | None = None
    drop: Rate | None = None
    drop_path: Rate | None = None
    alpha: Annotated[float, Ge(0), Le(1e6)] | None = None


class Sources:
    """Named mappings of settings, of which the first to have a value decides."""

    def __init__(self, sources: Mapping[str, Mapping[str, Any]]) -> None:
        self.sources = sources
        self.used: set[str] = set()

    def get(self, name: str, from_tensors: Callable[[], Any] | None = None) -> Any:
        """Returns a setting as its type. One that is not set is `from_tensors()`, or None."""
        for source, values in self.sources.items():
            if values.get(name) is not None:
                return self._checked(name, values[name], source)
        return from_tensors and self._checked(name, from_tensors(), TENSORS)

    def note(self) -> str:
        used = [source for source in (*self.sources, TENSORS) if source in self.used]
        return f"The settings are from: {'; '.join(used)}."

    def _checked(self, name: str, value: Any, source: str) -> Any:
        self.used.add(source)
        match value:
            case Call(function=("torch", "Size"), arguments=[sides]):
                value = sides
        try:
            return _adapter(name).validate_python(value)
        except pydantic.ValidationError as error:
            fault = error.errors()[0]["msg"].replace("Input", "It")
            raise UserError(f"{name} is {reprlib.repr(value)} in {source}. {fault}.") from None


@functools.cache
def _adapter(name: str) -> pydantic.TypeAdapter[Any]:
    return pydantic.TypeAdapter(options(Settings)[name].annotation)
