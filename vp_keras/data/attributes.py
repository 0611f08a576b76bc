"""What a file says about an array: its packing, units, axes and times."""

import posixpath
import re
from typing import Any

import h5py
import numpy as np

from vp_keras.data import clock
from vp_keras.data.array_files import HDF5_SUFFIXES, NETCDF_SUFFIXES, ArrayFile, reading
from vp_keras.errors import OptionError

# The names of CF, ODIM and KNMI for each of our options.
NUMBERS = {"gain": ("scale_factor", "gain"), "offset": ("add_offset", "offset")}
LISTS = {
    "no_data": (
        *("_FillValue", "missing_value", "nodata", "no_data"),
        *("calibration_missing_data", "calibration_out_of_image"),
    ),
    "dry": ("undetect", "no_echo"),
}
ODIM_UNITS = {"DBZH": "dBZ", "DBZV": "dBZ", "TH": "dBZ", "RATE": "mm/h", "ACRR": "mm"}
KNMI_FORMULA = re.compile(r"GEO *= *([-\d.]+) *\* *PV *\+? *(-? *[\d.]+)")
TIME_NAMES = ("time", "times", "valid_time", "timestamp", "timestamps")
AXIS_NAMES = {
    "T": (*TIME_NAMES, "t", "frame", "frames"),
    "H": ("y", "lat", "latitude", "rlat", "row", "rows", "northing"),
    "W": ("x", "lon", "longitude", "rlon", "col", "column", "columns", "easting"),
    "C": ("channel", "channels", "band", "level", "variable"),
    "N": ("sample", "samples", "event", "member", "clip", "sequence"),
}


def stated(array: ArrayFile) -> dict[str, Any]:
    """Returns whichever of `gain`, `offset`, `no_data`, `dry` and `units` the file gives."""
    if array.path.suffix.lower() not in HDF5_SUFFIXES:
        return {}
    with reading(array.path), h5py.File(array.path) as file:
        data = file[array.key]
        group = data.parent
        places = group.parent.get("what"), group.get("what"), group.get("calibration"), data
        wanted = {"units", "quantity", "calibration_formulas"}.union(
            *NUMBERS.values(), *LISTS.values()
        )
        found = {k: at.attrs[k] for at in places if at is not None for k in wanted & set(at.attrs)}
        parameter = _text(group.attrs.get("image_geo_parameter", ""))
        if array.path.suffix.lower() in NETCDF_SUFFIXES and data.dtype.itemsize > 1:
            # Where nothing was written, NetCDF has its default fill value.
            found.setdefault("_FillValue", [data.fillvalue] if data.fillvalue else [])
        facts: dict[str, Any] = {}
        for option, names in (NUMBERS | LISTS).items():
            if values := sorted({v for name in names for v in _numbers(found.get(name, ()))}):
                facts[option] = values[0] if option in NUMBERS else values
    if formula := KNMI_FORMULA.match(_text(found.get("calibration_formulas", ""))):
        facts |= {"gain": float(formula[1]), "offset": float(formula[2].replace(" ", ""))}
    knmi = {"[MM]": "mm", "[DBZ]": "dBZ"}.get(parameter[parameter.rfind("[") :])
    if units := _text(found.get("units", "")) or ODIM_UNITS.get(_text(found.get("quantity", ""))):
        facts["units"] = units
    elif knmi:
        facts["units"] = knmi
    return facts


def named_axes(array: ArrayFile, keys: dict[str, tuple[int, ...]]) -> str | None:
    """The order of the axes, if the file's dimensions or its time coordinate settle it."""
    letters = {name: axis for axis, names in AXIS_NAMES.items() for name in names}
    axes = "".join(letters.get(name.lower(), "?") for name in _dimensions(array))
    if set("THW") <= set(axes) and "?" not in axes and len(set(axes)) == len(axes):
        return axes
    if len(array.shape) == 3:
        times = [keys.get(key) for key in _beside(array)]
        fits = "".join("T" if (size,) in times else "-" for size in array.shape)
        return {"T--": "THW", "--T": "HWT"}.get(fits)
    return None


def times(
    array: ArrayFile, keys: dict[str, tuple[int, ...]], time_key: str | None, frames: int
) -> clock.Clock | None:
    """Reads the array's time coordinate: `time_key`, or else one beside it with a usual name."""
    group = posixpath.dirname(array.key)
    names = [posixpath.join(group, time_key), time_key.lstrip("/")] if time_key else _beside(array)
    if not (key := next((name for name in names if keys.get(name) == (frames,)), None)):
        if time_key:
            raise OptionError("time_key", f"{array.path} has no {time_key!r} of {frames} times.")
        return None
    with reading(array.path):
        if array.path.suffix.lower() in HDF5_SUFFIXES:
            with h5py.File(array.path) as file:
                values, about = file[key][:], file[key].attrs
                units = {k: _text(about[k]) for k in ("units", "calendar") if k in about}
        else:
            with np.load(array.path) as archive:
                values, units = archive[key], {}
        if values.dtype.kind not in "SUO":
            return clock.from_coordinate(values, **units)
    seconds = clock.stamps([_text(value) for value in values], None)
    return clock.Clock(np.array(seconds, "float64"), dated=True) if seconds else None


def _beside(array: ArrayFile) -> list[str]:
    groups = posixpath.dirname(array.key), ""
    return [posixpath.join(group, name) for group in groups for name in TIME_NAMES]


def _dimensions(array: ArrayFile) -> list[str]:
    if array.path.suffix.lower() not in HDF5_SUFFIXES:
        return []
    with reading(array.path), h5py.File(array.path) as file:
        dims = file[array.key].dims
        return [dim.label or (posixpath.basename(dim[0].name) if len(dim) else "") for dim in dims]


def _numbers(value: Any) -> list[float]:
    # Through text, so that a float32 0.01 is 0.01 and not 0.009999999776.
    numbers = (float(_text(each)) for each in np.ravel(value))
    return [number for number in numbers if np.isfinite(number)]


def _text(value: Any) -> str:
    value = next(iter(np.ravel(value)), "")
    if isinstance(value, h5py.Empty):
        return ""
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)
