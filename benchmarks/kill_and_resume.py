"""Kills `vpk train` at random moments, restarts it each time, and compares with an unbroken run.

    python benchmarks/kill_and_resume.py [--kills 20] [KEY=VALUE]...

Each process is forked from this one, which spares it importing TensorFlow. It still spends most of
its life compiling, so each delay starts at a sign of work: the first while the folder is being
made, then in turn after a step and inside a save, and the last in final scoring. It exits 1 if the
runs differ in any way.
"""

import argparse
import json
import multiprocessing
import os
import random
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from tensorboard.backend.event_processing.plugin_event_accumulator import EventAccumulator

import vp_keras.api
import vp_keras.cli

RECIPE = """\
data: {type: moving_mnist, size: [16, 16], context: 2, horizon: 3, held_out_clips: 7}
model: {type: convlstm, filters: 4, layers: 1, kernel_size: 1, patch_size: 2, sampling: scheduled}
train:
  batch_size: 3
  accumulate: 2
  clip_norm: 0.01
  augment: [flip]
  checkpoint_every: 5
  validate_every: 3
  validate_first: true
  optimizer: {type: adam, learning_rate: {type: one_cycle, peak: 0.1}}
"""
STEPS_PER_KILL = 15


def started(arguments):
    def vpk():
        for stream in (sys.stdout, sys.stderr):
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        vp_keras.cli.main([str(each) for each in arguments])

    process = multiprocessing.get_context("fork").Process(target=vpk)
    process.start()
    return process


def saves(run):
    """The files that are being written."""
    try:
        return [path.name for path in run.glob("**/.partial-*/*")]
    except FileNotFoundError:
        return []


def last_checkpoint(run):
    return max((int(path.stem[5:]) for path in run.glob("checkpoints/step-*.npz")), default=0)


def kill_once(command, run, kind, steps, chance):
    """Returns what the process was writing when it died."""
    start = last_checkpoint(run)
    process = started(command)

    def wait_for(sign, pause):
        while not sign():
            if process.exitcode is not None:
                sys.exit(f"The process ended with status {process.exitcode} before its kill.")
            time.sleep(pause)

    try:
        if kind == "creating":
            wait_for((run / "manifest.json").exists, 0.0002)
        elif kind == "scoring":
            wait_for(lambda: last_checkpoint(run) == steps, 0.005)
            time.sleep(chance.uniform(0, 0.2))
        else:
            wait_for(lambda: last_checkpoint(run) > start, 0.005)
            time.sleep(chance.uniform(0, 0.1))
            if kind == "saving":
                wait_for(lambda: saves(run), 0.0002)
    finally:
        process.kill()
        process.join()
    return saves(run)


def outcome(run):
    with np.load(max(run.glob("checkpoints/step-*.npz"))) as file:
        state = [file[name].ravel() for name in file if name.startswith("arr_")]
    best = [each.ravel() for each in vp_keras.load(run).model.get_weights()]
    exact = {name: (run / name).read_text() for name in ("metrics.csv", "scores.json")}
    for part, tag in (("train", "loss"), ("validation", "mse")):
        log = EventAccumulator(str(run / "logs" / part), size_guidance={"tensors": 0}).Reload()
        exact[f"{part} curve"] = [(each.step, each.tensor_proto) for each in log.Tensors(tag)]
    return {"last state": np.concatenate(state), "best weights": np.concatenate(best)}, exact


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("overrides", nargs="*")
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    steps, chance = STEPS_PER_KILL * options.kills, random.Random(options.seed)
    kinds = ["creating", *(["training", "saving"] * options.kills)[: options.kills - 2], "scoring"]

    with tempfile.TemporaryDirectory() as scratch:
        recipe, whole, broken = (Path(scratch, name) for name in ("r.yaml", "whole", "broken"))
        recipe.write_text(RECIPE)
        command = ["train", recipe, f"train.steps={steps}", *options.overrides, "-o"]
        for kind in kinds:
            writing = kill_once([*command, broken], broken, kind, steps, chance)
            print(
                f"killed while {kind}: checkpoint {last_checkpoint(broken)}", *writing, flush=True
            )
        for run in (broken, whole):
            process = started([*command, run])
            process.join()
            if process.exitcode:
                sys.exit(f"Training in {run.name} ended with status {process.exitcode}.")
        (ours, our_files), (theirs, their_files) = outcome(broken), outcome(whole)

    gaps = {name: float(np.abs(ours[name] - theirs[name]).max()) for name in ours}
    same = {name: our_files[name] == their_files[name] for name in our_files}
    print(json.dumps({"steps": steps, "largest difference": gaps, "identical": same}, indent=1))
    sys.exit(any(gaps.values()) or not all(same.values()))


if __name__ == "__main__":
    main()
