"""Writes the checkpoints in tests/golden/cases, with what PyTorch predicts from each.

    python -m benchmarks.openstl_cases FOLDER

Needs PyTorch, and nothing of vp-keras. It extends `torch_baseline` with OpenSTL's legacy
cells, unequal widths and other kernels, and first checks that against the reference vectors.
The files take each form that OpenSTL writes.
"""

import argparse
import json
import sys
from collections import OrderedDict
from pathlib import Path

import numpy as np
import torch

from benchmarks import torch_baseline

GOLDEN = Path(__file__).parents[1] / "tests" / "golden"


def recurrent(method, num_hidden, filter_size, patch_size, layer_norm):
    return locals()


def one_pass(method, model_type, hid_S, hid_T, N_S, N_T, spatio_kernel_enc, spatio_kernel_dec):
    return locals()


# The form of file, the settings, `in_shape` and the horizon.
CASES = {
    "convlstm": ("latest", recurrent("ConvLSTM", "4,2,3", 5, 4, 1), [3, 3, 16, 24], 2),
    "predrnn": ("parallel", recurrent("PredRNN", "3,3", 7, 1, 1), [2, 2, 6, 10], 5),
    "predrnnpp": ("lightning", recurrent("predrnnpp", "4,4,4,4", 1, 3, 0), [3, 3, 12, 6], 2),
    "mim": ("best", recurrent("MIM", "2,2,2,2", 5, 2, 1), [3, 3, 12, 8], 2),
    "simvp": ("best", one_pass("SimVP", "gSTA", 2, 6, 4, 2, 5, 7), [3, 3, 16, 24], 7),
    "tau": ("lightning", one_pass("tau", "tau", 4, 4, 6, 4, 3, 5), [2, 2, 32, 16], 1),
}


class Random:
    """Moves constant initial weights, which would hide a wrong layout, and enlarges the rest."""

    def weight(self, name, *shape, fill=None):
        new = name not in self.weights and self.given is None
        value = super().weight(name, *shape, fill=fill)
        if new:
            value.copy_(3 * value if fill is None else value + torch.rand(shape) - 0.5)
        return value


class Recurrent(Random, torch_baseline.Recurrent):
    def gates(self, name, x, count):
        if self.o.legacy and name.endswith("conv_c"):
            x = self.old_m
        return super().gates(name, x, count)

    def predrnnpp(self, p, x, h, c, m):
        self.old_m = m
        return super().predrnnpp(p, x, h, c, m)

    def convlstm(self, p, x, h, c, m):
        # The first states are as wide as the widest layer.
        width = self.o.filters = self.o.widths[int(p.split(".")[1])]
        h, c = h[:, :width], c[:, :width]
        if not self.o.legacy:
            return super().convlstm(p, x, h, c, m)
        _, _, g, o = map(torch.add, self.gates(p + "conv_x", x, 4), self.gates(p + "conv_h", h, 4))
        return torch.sigmoid(o) * torch.tanh(g), c, m


class OnePass(Random, torch_baseline.OnePass):
    def conv(self, name, x, out, k=1, **options):
        if name.startswith(("enc.enc", "dec.dec")):
            k = self.o.kernels[name[:3]]
        return super().conv(name, x, out, k, **options)


@torch.no_grad()
def forecast(config, frames, legacy, given=None):
    """Returns OpenSTL's forecast, and the weights that made it."""
    horizon, model = config["aft_seq_length"], config["method"].lower()
    o = argparse.Namespace(model=model, device="cpu", layout=torch.channels_last, legacy=legacy)
    if model in torch_baseline.RECURRENT:
        o.widths = [int(width) for width in config["num_hidden"].split(",")]
        o.filters, o.layers, o.horizon = max(o.widths), len(o.widths), horizon
        o.kernel, o.patch = config["filter_size"], config["patch_size"]
        o.layer_norm = config["layer_norm"]
        net = Recurrent(o, given)
        return net(torch.tensor(frames))[:, -horizon:].numpy(), net.weights
    o.hid_s, o.hid_t, o.n_s, o.n_t = (config[name] for name in ("hid_S", "hid_T", "N_S", "N_T"))
    o.kernels = {part: config[f"spatio_kernel_{part}"] for part in ("enc", "dec")}
    o.mlp_ratio, o.horizon = int(config.get("mlp_ratio", 8)), frames.shape[1]
    net, passes = OnePass(o, given), [torch.tensor(frames)]
    for _ in range(0, horizon, o.horizon):
        passes.append(net(passes[-1]))
    return torch.cat(passes[1:], 1)[:, :horizon].numpy(), net.weights


def check_against_vectors():
    for path in sorted(set(GOLDEN.glob("*.npz")) - {GOLDEN / "training.npz"}):
        vector = np.load(path)
        config = json.loads(str(vector["config"]))
        for key in sorted({"output", "output_legacy"} & set(vector)):
            output, _ = forecast(config, vector["input"], key == "output_legacy", vector)
            error = np.abs(output - vector[key]).max()
            print(f"{path.name} {key}: {error:.1e}")
            if not error <= 1e-5:
                raise SystemExit("The extended baseline does not compute what OpenSTL does.")


def save(path, form, weights, config):
    """Writes a checkpoint, and its settings in a form that goes with it."""
    prefix = {"parallel": "module.", "lightning": "model."}.get(form, "")
    state = OrderedDict((prefix + key, value.detach()) for key, value in weights.items())
    state._metadata = {"": {"version": 1}}
    optimizer = torch.optim.Adam([torch.ones(3, requires_grad=True)])
    optimizer.param_groups[0]["params"][0].sum().backward()
    optimizer.step()
    if form == "lightning":
        extras = {"test_mean": np.zeros((1, 1)), "test_std": np.float32(1), "data_root": Path("d")}
        top = {"state_dict": state, "hyper_parameters": config | extras}
        top |= {"optimizer_states": [optimizer.state_dict()], "pytorch-lightning_version": "2.2.1"}
        torch.save(top, path.with_suffix(".ckpt"))
    elif form == "latest":
        top = {"epoch": 3, "optimizer": optimizer.state_dict(), "scheduler": {"last_epoch": 3}}
        torch.save(top | {"state_dict": state}, path.with_suffix(".pth"))
        path.with_suffix(".json").write_text(json.dumps(config) + "\n")
    else:
        torch.save(state, path.with_suffix(".pth"))
        lines = (f"{name} = {json.dumps(value)}\n" for name, value in config.items())
        path.with_suffix(".py").write_text("".join(lines))


def main():
    check_against_vectors()
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    for seed, (name, (form, settings, in_shape, horizon)) in enumerate(CASES.items()):
        torch.manual_seed(seed)
        context, channels, *size = in_shape
        config = settings | {"in_shape": in_shape, "aft_seq_length": horizon}
        frames = np.random.default_rng(seed).random((1, context, *size, channels), "float32")
        output, weights = forecast(config, frames, legacy=form != "lightning")
        save(folder / name, form, weights, config)
        np.savez(folder / f"{name}.npz", input=frames, output=output)
        print(f"{name}: the output has a deviation of {output.std():.2f}")


if __name__ == "__main__":
    main()
