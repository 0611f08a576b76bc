"""How one input differs from the training files."""

import dataclasses
from pathlib import Path
from typing import Annotated, Any, Literal

from annotated_types import Ge

from vp_keras.components import Component
from vp_keras.data.from_arrays import checked_axes
from vp_keras.data.numeric import Lookup, Values, declared, encoding_of
from vp_keras.description import Description
from vp_keras.errors import OptionError
from vp_keras.typing import FrameCount, Positive, Side

RESCALING = frozenset({"gain", "offset", "lookup"})


class InputOptions(Component):
    """How one input differs from the training files. Each is the data set's option of that name.

    Args:
        centres: The CSV of the input's entities. Default: the one of the same name beside it.
    """

    def __init__(
        self,
        context: FrameCount | None = None,
        axes: str | None = None,
        key: str | None = None,
        time_key: str | Literal[False] | None = None,
        time_format: str | None = None,
        time_step: Positive | None = None,
        pattern: str | None = None,
        raw_size: tuple[Side, Side] | None = None,
        raw_bits: Literal[8, 10] | None = None,
        gain: float | None = None,
        offset: float | None = None,
        lookup: Lookup | None = None,
        no_data: Values | None = None,
        dry: Values | None = None,
        centres: Path | None = None,
        first_frame: Annotated[int, Ge(0)] | None = None,
    ) -> None:
        self.table, self.first_frame = centres and Path(centres), first_frame
        self.packing = declared(gain=gain, offset=offset, lookup=lookup, no_data=no_data, dry=dry)
        self.facts: dict[str, Any] = {"context": context, "time_step": time_step}
        self.layout: dict[str, Any] = {
            "axes": checked_axes(axes),
            "key": key,
            "time_key": time_key,
            "time_format": time_format,
            "pattern": pattern,
            "raw_size": raw_size,
            "raw_bits": raw_bits,
        }

    def applied_to(self, data: Description) -> Description:
        if (self.facts["context"] or 0) > data.context:
            raise OptionError("context", f"The run reads at most {data.context} frames.")
        layout = dataclasses.replace(
            data.layout, **{k: v for k, v in self.layout.items() if v is not None}
        )
        facts = {name: value for name, value in self.facts.items() if value}
        if self.packing and data.pictures:
            raise OptionError(next(iter(self.packing)), "This run was trained on pictures.")
        if self.packing:
            kept = dataclasses.asdict(data.encoding)
            if self.packing.keys() & RESCALING:
                kept = {"no_data": kept["no_data"], "floor": kept["floor"]}
                facts |= {"stated": None, "stored_as": None}
            kept = {name: value for name, value in kept.items() if value is not None}
            facts["encoding"] = encoding_of(kept | self.packing, data.range[0])
        return dataclasses.replace(data, layout=layout, **facts)
