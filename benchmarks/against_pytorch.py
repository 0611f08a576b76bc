"""Times `vpk bench` beside the PyTorch baseline at the Moving MNIST sizes, one job at a time.

    python benchmarks/against_pytorch.py --torch-python .venv-torch/bin/python predrnn mim

Prints a Markdown table. Each figure is the best of `--repeats` calls after a warm-up call, and
PyTorch's is at the better of its two memory layouts.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path

MODELS = "convlstm", "predrnn", "predrnnpp", "mim", "simvp", "tau"
WORK = {"infer-1": ("infer", 1), "infer-16": ("infer", 16), "train-8": ("train", 8)}


def timed(*command: object) -> dict:
    result = subprocess.run([str(part) for part in command], stdout=subprocess.PIPE, check=True)
    return json.loads(result.stdout)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("models", nargs="+", choices=MODELS)
    parser.add_argument("--torch-python", required=True, help="an interpreter that has PyTorch")
    parser.add_argument("--baseline", default=Path(__file__).with_name("torch_baseline.py"))
    parser.add_argument("--work", nargs="+", choices=WORK, default=list(WORK))
    parser.add_argument("--repeats", type=int, default=2)
    options = parser.parse_args()
    vpk = Path(sys.executable).with_name("vpk")

    print("| Model | Work | PyTorch, s | Ours, s | Ratio | First call, s | Peak memory, GB |")
    print("|---|---|---|---|---|---|---|")
    for model in options.models:
        for mode, batch in (WORK[name] for name in options.work):
            shared = "--mode", mode, "--batch", batch, "--repeats", options.repeats
            theirs = timed(options.torch_python, options.baseline, model, *shared)["seconds"]
            ours = timed(vpk, "bench", f"{model}/moving_mnist", *shared, "--json")
            print(
                f"| {model} | {mode}, batch {batch} | {theirs:.2f} | {ours['seconds']:.2f} "
                f"| {theirs / ours['seconds']:.1f} | {ours['first_call_seconds']:.0f} "
                f"| {ours['peak_memory_bytes'] / 1e9:.1f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
