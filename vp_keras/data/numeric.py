"""What `arrays` and `frames` share: files whose numbers may be pictures or physical values."""

import dataclasses
from pathlib import Path
from typing import Any

import numpy as np

from vp_keras.data.array_files import ArrayFile
from vp_keras.data.clock import usual_step
from vp_keras.data.overlaps import in_series, unshuffled
from vp_keras.data.splitting import Found, SequenceDataset
from vp_keras.data.stored import Stored, packing
from vp_keras.data.survey import Survey
from vp_keras.description import Description, Layout
from vp_keras.encoding import Encoding
from vp_keras.errors import OptionError, UserError
from vp_keras.typing import Positive, Side

Values = float | list[float]
Lookup = list[float | None] | Path
MAX_LOOKUP = 2**16


class NumericDataset(SequenceDataset):
    """Sources whose values are pictures, unless a range or a packing says otherwise.

    Args:
        range: `[least, greatest]` value in the data's units. Without it the data must be
            pictures: 8-bit, which is divided by 255, or floats on [0, 1].
        gain: A value is `stored * gain + offset`. Default: as the file states, or 1.
        offset: Default: as the file states, or 0.
        lookup: The value of each stored integer from 0 up, in place of `gain` and `offset`: a
            list, a `.npy` file, or a text file with one number on a line. NaN is no data.
        no_data: Stored values that mean "not observed". NaN and infinity always do.
        dry: Stored values that mean "observed, and nothing there". They become `floor`, which
            then defaults to the range's least value.
        floor: Lower values are raised to it, in the data's units.
        units: Such as `dBZ`. They label scores, forecasts and exports.
        size: `[height, width]` to resize to. Default: the files' own, which must then agree.
        time_step: Seconds between frames. Any other interval between time stamps is a gap.
            Default: their usual interval.
    """

    def __init__(
        self,
        range: tuple[float, float] | None = None,
        gain: float | None = None,
        offset: float | None = None,
        lookup: Lookup | None = None,
        no_data: Values | None = None,
        dry: Values | None = None,
        floor: float | None = None,
        units: str | None = None,
        size: tuple[Side, Side] | None = None,
        time_step: Positive | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if range and range[0] >= range[1]:
            raise OptionError("range", f"{list(range)} must go from the least to the greatest.")
        if range and floor is not None and floor >= range[1]:
            raise OptionError(
                "floor", f"It must be under the range's greatest value, {range[1]:g}."
            )
        self.declared = declared(
            gain=gain, offset=offset, lookup=lookup, no_data=no_data, dry=dry, floor=floor
        ) | ({"units": units} if units else {})
        self.range = range
        self.layout = Layout(size=size)
        self.time_step = time_step

    def sources(self) -> list[Stored]:
        raise NotImplementedError

    def heeds(self, source: Stored) -> bool:
        """Whether what the files state fills in for the options that are not set."""
        return True

    def find(self) -> Found:
        sources = self.sources()
        data = self._describe(sources)
        survey = Survey(data)
        for source in sources:
            if source.clock and source.clock.dated:
                clock = dataclasses.replace(source.clock, step=data.time_step)
                source = dataclasses.replace(source, clock=clock)
            survey.add(source)
        if survey.missing == survey.values:
            raise UserError(f"{self.path} has no data at any pixel. Check data.no_data.")
        notes = self._check_range(sources, data, survey)
        if survey.missing:
            data = dataclasses.replace(data, pictures=False)
            notes.append(f"No data: {100 * survey.missing / survey.values:.3g}% of the pixels.")
        if data.stated is None and set(unused := sources[0].stated) - {"units"}:
            notes.append(f"The values are used as stored. Set data.units to apply {unused}.")
        if ordered := unshuffled(survey.sequences):
            notes.append(
                "The sequences are shuffled windows, and are split in their order in time."
            )
        return Found(in_series(ordered or survey.sequences), data, notes, (survey.low, survey.high))

    def _describe(self, sources: list[Stored]) -> Description:
        size = self.layout.size
        shapes = {(*(size or s.shape[1:3]), s.shape[3]): s.name for s in reversed(sources)}
        if len(shapes) > 1:
            found = "; ".join(f"{shape} in {name}" for shape, name in list(shapes.items())[:5])
            raise UserError(f"The frames differ in shape (H, W, C): {found}. See data.size.")
        stated = sources[0].stated if self.heeds(sources[0]) else None
        facts = (stated or {}) | self.declared
        value_range = self.range or (0.0, 1.0)
        dated = (source.clock for source in sources if source.clock and source.clock.dated)
        return Description.of_frames(
            next(iter(shapes)),
            context=self.context,
            horizon=self.horizon,
            range=value_range,
            pictures=not (self.range or facts),
            time_step=self.time_step or usual_step(dated),
            units=facts.get("units"),
            encoding=encoding_of(facts, value_range[0] if self.range else -np.inf),
            layout=self.layout,
            stored_as=sources[0].dtype.name,
            stated=stated,
        )

    def _check_range(self, sources: list[Stored], data: Description, survey: Survey) -> list[str]:
        low, high = survey.low, survey.high
        types = {source.dtype.name for source in sources}
        if data.pictures and (wide := {t for t in types if "int" in t} - {"uint8"}):
            found = f"{self.path} holds {min(wide)} from {self._stored_extremes(sources)}"
        else:
            found = f"{self.path} holds {' and '.join(sorted(types))} from {low:g} to {high:g}"
            # Resizing can round past the ends.
            slack = 1e-6 * (data.range[1] - data.range[0])
            inside = data.range[0] - slack <= low and high <= data.range[1] + slack
            if self.range:
                return [] if inside else [f"{found}, outside data.range. Forecasts are clipped."]
            if data.pictures and types == {"uint8"} and round(high * 255) == 1:
                return [f"{self.path} holds only 0 and 1, of 255. For masks, set data.range=[0,1]."]
            if data.pictures and inside:
                return []
        raise OptionError(
            "range", f"{found}. Declare the values it can take, as in data.range=[0,255]."
        )

    def _stored_extremes(self, sources: list[Stored]) -> str:
        part = next(s.read(*next(s.pieces())) for s in sources if s.dtype.name != "uint8")
        return f"{part.min()} to {part.max()} in its first frames"


def in_time_order(sources: list[Stored]) -> list[Stored]:
    """So that the latest are held out, whatever their names. Sources without dates stay put."""
    starts = [source.clock.ticks[0] for source in sources if source.clock and source.clock.dated]
    if len(starts) < len(sources):
        return sources
    return [sources[index] for index in np.argsort(starts, kind="stable")]


def declared(**options: Any) -> dict[str, Any]:
    """Checks the options of an encoding, and returns those that are set."""
    given = {name: value for name, value in options.items() if value is not None}
    if given.get("gain") == 0:
        raise OptionError("gain", "It cannot be 0.")
    if "lookup" in given and ("gain" in given or "offset" in given):
        raise OptionError("lookup", "It replaces `gain` and `offset`. Set them to null.")
    lists = {name: np.ravel(given[name]).tolist() for name in ("no_data", "dry") if name in given}
    return given | lists


def encoding_of(facts: dict[str, Any], least: float) -> Encoding:
    """`least` is what dry pixels become if `facts` have no floor."""
    facts = dict(facts)
    if isinstance(facts.get("lookup"), Path):
        facts["lookup"] = _read_lookup(facts["lookup"])
    if facts.get("dry"):
        facts.setdefault("floor", least)
    return packing(facts)


def _read_lookup(path: Path) -> list[float | None]:
    try:
        npy = path.suffix.lower() == ".npy"
        table = ArrayFile(path) if npy else np.loadtxt(path, encoding="utf-8-sig", ndmin=1)
        if len(table.shape) != 1 or not 0 < table.shape[0] <= MAX_LOOKUP:
            raise ValueError(f"it is shaped {table.shape}")
    except (OSError, ValueError) as error:
        message = f"{path} must be one column of up to {MAX_LOOKUP:,} numbers: {error}"
        raise OptionError("lookup", message) from error
    return [float(value) if np.isfinite(value) else None for value in table[:]]
