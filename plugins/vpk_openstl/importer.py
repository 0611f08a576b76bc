"""`vpk import openstl`."""

import dataclasses
import functools
from pathlib import Path
from typing import Any, Literal

import numpy as np

from vp_keras.description import Description
from vp_keras.errors import OptionError, UserError
from vp_keras.runs import Imported, Importer
from vp_keras.typing import Positive
from vpk_openstl.checkpoint import Checkpoint, read_checkpoint
from vpk_openstl.configs import read_config, saved_beside
from vpk_openstl.data import ARRAYS, STANDARDISED, clips, name_in_paths
from vpk_openstl.one_pass import METHODS, SQUEEZE, one_pass
from vpk_openstl.recurrent import CELLS, TITLES, recurrent
from vpk_openstl.settings import Settings, Sources
from vpk_openstl.weights import Tensors

SUPPORTED = "ConvLSTM, PredRNN, PredRNNpp, MIM, SimVP and TAU"
# The first of these that a state dict has tells its method.
SIGNS = {
    "stlstm_layer.0.conv_x.0.weight": "mim",
    "gradient_highway.x_concat.0.weight": "predrnnpp",
    "cell_list.0.conv_m.0.weight": "predrnn",
    "cell_list.0.conv_x.0.weight": "convlstm",
    SQUEEZE: "tau",
    "hid.enc.0.block.attn.spatial_gating_unit.conv0.weight": "simvp",
}
FINE_TUNING = {"optimizer": {"type": "adam", "learning_rate": 1e-4}, "validate_first": True}


class OpenSTL(Settings, Importer):
    """Reads OpenSTL's `.pth` and `.ckpt` files, without PyTorch.

    Each of OpenSTL's settings is taken from the first to give it of: the command line, `--config`,
    the checkpoint, the `model_param.json` of its experiment, and the tensors' shapes.

    Args:
        cells: For ConvLSTM and PredRNN++: the `legacy` cells of OpenSTL up to v0.3.0, on which
            its published weights were trained, or the `fixed` ones. The tensors cannot tell.
            Default: `fixed` for Lightning's `.ckpt` files, otherwise `legacy`.
        colours: The order of the channels that the weights were trained on. The run always takes
            RGB. Default: `bgr` for OpenSTL's Human3.6M, otherwise `rgb`.
        range: `[least, greatest]` value of data that is not pictures on [0, 1].
        mean: What was subtracted from that data before the model saw it: a number, or one for
            each channel.
        std: What it was then divided by.
        units: Of that data, such as `K`.
    """

    def __init__(
        self,
        cells: Literal["legacy", "fixed"] | None = None,
        colours: Literal["rgb", "bgr"] | None = None,
        range: tuple[float, float] | None = None,
        mean: float | list[float] = 0.0,
        std: Positive | list[Positive] = 1.0,
        units: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if range is None and (mean, std, units) != (0, 1, None):
            raise OptionError("range", "`mean`, `std` and `units` need it.")
        if range and range[0] >= range[1]:
            raise OptionError("range", "Its least value must come first.")
        self.cells, self.colours = cells, colours
        self.range, self.mean, self.std, self.units = range, mean, std, units

    def read(self, checkpoint: Path, config: Path | None) -> Imported:
        found = read_checkpoint(checkpoint)
        files = {str(config): read_config(config)} if config else {}
        if found.settings:
            files[f"the hyper_parameters of {checkpoint.name}"] = found.settings
        elif saved := saved_beside(checkpoint):
            files[str(saved)] = read_config(saved)
        return self.convert(found, files | name_in_paths(checkpoint, config))

    def convert(self, checkpoint: Checkpoint, files: dict[str, dict[str, Any]]) -> Imported:
        """As `read`, on what the files hold."""
        sources, tensors = Sources({"the command line": vars(self)} | files), checkpoint.tensors
        method = _method(sources, tensors)
        data, section = self._in_units(*clips(sources), sources.get("dataname") or "")
        cells = self.cells or ("fixed" if checkpoint.from_lightning else "legacy")
        if method in METHODS:
            network = one_pass(method, sources, data, tensors)
        else:
            network = recurrent(method, cells, sources, data, tensors)
        height, width, channels = data.frame_shape
        shape = f"for {data.context} → {data.horizon} frames of {height}×{width}×{channels}"
        network.check(tensors, shape)

        notes = [f"{network.about}, {shape} on {list(data.range)}.", sources.note()]
        if method in CELLS:
            notes.append(self._cells_note(CELLS[method], cells))
        bgr = self.colours == "bgr" if self.colours else section["type"] == "human36m"
        if bgr and channels != 3:
            raise UserError(f"colours=bgr needs 3 channels, and the frames have {channels}.")
        if bgr:
            notes.append("The weights were for BGR, and now take RGB. colours=rgb leaves them be.")
        recipe = {
            "data": section,
            "model": network.model,
            "train": FINE_TUNING,
            "eval": {"convention": "openstl"},
        }
        fill = functools.partial(network.fill, tensors=tensors, bgr=bgr)
        return Imported(recipe, data, fill, tuple(notes))

    def _in_units(
        self, data: Description, section: dict[str, Any], dataname: str
    ) -> tuple[Description, dict[str, Any]]:
        if self.range is None:
            if dataname.startswith(STANDARDISED):
                raise UserError(
                    f"OpenSTL standardises {dataname}, so its frames are not on [0, 1]. Give their "
                    "range=[least,greatest], with the mean= and std= that were used."
                )
            return data, section
        channels = data.frame_shape[-1]
        if {np.size(self.mean), np.size(self.std)} - {1, channels}:
            raise UserError(f"`mean` and `std` each need 1 number, or {channels}.")
        zero = np.broadcast_to(self.mean, channels)
        bounds = tuple(zip(zero.tolist(), (zero + self.std).tolist(), strict=True))
        facts: dict[str, Any] = {"range": self.range, "units": self.units}
        plain = Description(data.fields, data.context, data.horizon)
        physical = dataclasses.replace(plain, pictures=False, bounds=bounds, **facts)
        return physical, ARRAYS | facts

    def _cells_note(self, names: dict[str, str], cells: str) -> str:
        eras = {"legacy": "up to v0.3.0, as published", "fixed": "since December 2023"}
        (other,) = eras.keys() - {cells}
        note = f"Cells: {cells}, `{names[cells]}` (OpenSTL {eras[cells]})."
        guess = f" The kind of file suggests these. If they are wrong, add cells={other}."
        return note if self.cells else note + guess


def _method(sources: Sources, tensors: Tensors) -> str:
    def from_tensors() -> str:
        for key, method in SIGNS.items():
            if key in tensors:
                return method
        raise UserError(
            f"The tensors, such as {next(iter(tensors))}, are not of a method that can be "
            f"imported: {SUPPORTED}."
        )

    given = sources.get("method", from_tensors)
    method = given.lower().replace("++", "pp")
    if method == "e3dlstm":
        raise UserError(
            f"The method {given} cannot be imported: OpenSTL's cell scrambles its attention and "
            "never updates one memory, so its weights do not fit `e3d_lstm`. Train that instead."
        )
    if method not in (*TITLES, *METHODS):
        raise UserError(f"The method {given} cannot be imported. These can: {SUPPORTED}.")
    return method
