"""The six models that have a PyTorch peer, and one description of a job for both sides."""

import dataclasses
import json

RECURRENT = {"ConvLSTM": "convlstm", "PredRNN": "predrnn", "PredRNN++": "predrnnpp", "MIM": "mim"}
MODELS = RECURRENT | {"SimVP": "simvp", "TAU": "tau"}
MODES = {"infer": "Forecast", "train": "Train"}
JOBS = ("infer", 1), ("infer", 16), ("train", 8)


@dataclasses.dataclass(frozen=True)
class Work:
    """A forecast or a training step. The defaults are the Moving MNIST sizes.

    Attributes:
        filters: Of a recurrent model. SimVP and TAU have half as many in the encoder and four
            times as many in the translator, and ignore `kernel` and `layer_norm`.
    """

    model: str
    mode: str = "infer"
    batch: int = 1
    context: int = 10
    horizon: int = 10
    height: int = 64
    width: int = 64
    channels: int = 1
    filters: int = 128
    kernel: int = 5
    layer_norm: bool = False
    bfloat16: bool = False

    @property
    def label(self):
        return f"{MODES[self.mode]} {self.batch}"

    def ours(self):
        """The recipe, its overrides and the mode, as `vpk bench` takes them."""
        data = {"type": "videos", "size": [self.height, self.width], "channels": self.channels}
        settings = {
            "data": data | {"context": self.context, "horizon": self.horizon},
            "train.batch_size": self.batch,
            "train.precision": "mixed_bfloat16" if self.bfloat16 else "float32",
        }
        if self.model in RECURRENT:
            norm = "full" if self.layer_norm else "none"
            settings["model"] = {"filters": self.filters, "kernel_size": self.kernel, "norm": norm}
        else:
            encoder, translator = self._widths()
            settings["model"] = {"filters": encoder, "translator_filters": translator}
        overrides = [f"{name}={json.dumps(value)}" for name, value in settings.items()]
        return f"{MODELS[self.model]}/moving_mnist", overrides, self.mode

    def theirs(self):
        """The arguments of `torch_baseline`."""
        shared = "mode", "batch", "context", "horizon", "height", "width", "channels"
        values = {name: getattr(self, name) for name in (*shared, "filters", "kernel")}
        values["hid-s"], values["hid-t"] = self._widths()
        flags = ["--layer-norm"] * self.layer_norm + ["--autocast"] * self.bfloat16
        return [MODELS[self.model], *flags, *(f"--{name}={v}" for name, v in values.items())]

    def _widths(self):
        return self.filters // 2, self.filters * 4
