"""Takes each tiny recipe through `vpk train`, `eval`, `predict`, `explain` and `export`.

    python benchmarks/every_command.py [MODEL]...

Training stops after two steps, so this shows that the commands work, not that a model learns.
It exits 1 if a command fails.
"""

import json
import sys
import tempfile
import traceback
from pathlib import Path

import numpy as np
from click.testing import CliRunner

import vp_keras
from vp_keras import registry
from vp_keras.cli import main as vpk_command
from vp_keras.data.dataset import stack
from vp_keras.recipes import Recipe

SHORT = "train.steps=2", "train.batch_size=2", "train.validation_clips=2", "eval.clips=2"


def vpk(*arguments):
    result = CliRunner().invoke(vpk_command, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, f"vpk {arguments[0]} exits {result.exit_code}:\n{result.output}"
    return result.stdout


def write_input(recipe, needs, folder):
    """Saves a held-out clip's context as a user would: frames alone, or with the other fields."""
    splits = Recipe(recipe).build()[0].data.splits()
    inputs = splits.description.inputs(stack([splits.test[0]]))
    if needs & inputs.keys() == {"frames"}:
        np.save(path := folder / "input.npy", inputs["frames"][0])
    else:
        np.savez(path := folder / "input.npz", **{name: each[0] for name, each in inputs.items()})
    return path


def commands(recipe, folder):
    """Yields the name of each command, once it has run and its output is checked."""
    run = folder / "run"
    vpk("train", recipe, *SHORT, "-o", run)
    trained = json.loads((run / "scores.json").read_text())
    yield "train"

    scores = json.loads(vpk("eval", run, "--json"))
    assert scores["metrics"] and scores["metrics"] == trained["metrics"], (scores, trained)
    yield "eval"

    model = vp_keras.load(run).model
    source = write_input(recipe, set(model.needs), folder)
    vpk("predict", run, source, "-o", folder / "output.npy")
    assert np.isfinite(np.load(folder / "output.npy")).any()
    yield "predict"

    if model.model.pictures:
        vpk("explain", run, source, "-o", folder / "pictures")
        assert len(list((folder / "pictures").iterdir())) >= len(model.model.pictures)
        yield "explain"

    version = vpk("export", run, "-o", folder / "export").strip()
    assert Path(version, "saved_model.pb").exists()
    yield "export"


def main():
    every = [name for name in registry.names("recipes") if name.endswith("/tiny")]
    failed = False
    for recipe in [f"{model}/tiny" for model in sys.argv[1:]] or every:
        print(f"{recipe}:", end="", flush=True)
        with tempfile.TemporaryDirectory() as folder:
            try:
                for name in commands(recipe, Path(folder)):
                    print(f" {name}", end="", flush=True)
            except Exception:
                failed = True
                print(f" FAILED\n{traceback.format_exc()}", end="")
        print(flush=True)
    sys.exit(failed)


if __name__ == "__main__":
    main()
