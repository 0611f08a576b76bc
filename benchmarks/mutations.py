"""Breaks the code on purpose, one fault at a time, to see whether a test notices.

    python benchmarks/mutations.py [NAME]...

The faults are in `mutations.toml`. They are made in a temporary copy of the last commit, whose
tests must first pass as it is. It exits 1 if a fault survives.
"""

import argparse
import importlib.util
import multiprocessing
import os
import re
import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
FAULTS = tomllib.loads(Path(__file__).with_suffix(".toml").read_text())

# Each run of the tests gets a new process, but only the first pays for these imports.
PROCESSES = multiprocessing.get_context("forkserver")
PROCESSES.set_forkserver_preload(["tensorflow", "keras", "pytest"])


def run_in(copy, tests, log):
    os.chdir(copy)
    folders = [str(copy), str(copy / "plugins")]
    sys.path[:0] = folders
    os.environ["PYTHONPATH"] = os.pathsep.join(folders)  # For processes that the tests start.
    for package in ("vp_keras", "vpk_mim"):
        assert Path(importlib.util.find_spec(package).origin).is_relative_to(copy), package
    with log.open("w") as file:
        for stream in (sys.stdout, sys.stderr):
            os.dup2(file.fileno(), stream.fileno())
    sys.exit(pytest.main(["-x", "-q", "-rf", "--tb=short", *(f"tests/{test}" for test in tests)]))


def outcome(copy, tests):
    """Returns pytest's exit status and output."""
    log = copy / "pytest.log"
    log.write_text("")
    process = PROCESSES.Process(target=run_in, args=(copy, tests, log))
    process.start()
    process.join()
    return process.exitcode, log.read_text()


def rewrite(path, text):
    path.write_text(text)
    # Python would trust its bytecode after a change of equal length within the same second.
    Path(importlib.util.cache_from_source(path)).unlink(missing_ok=True)


def verdict(copy, file, old, new, tests):
    source = (copy / file).read_text()
    if source.count(old) != 1:
        return f"STALE: {file} has its text {source.count(old)} times"
    rewrite(copy / file, source.replace(old, new))
    status, output = outcome(copy, tests)
    rewrite(copy / file, source)
    if failed := re.search(r"^FAILED (\S+::\w+)", output, re.MULTILINE):
        return f"caught by {failed[1]}"
    return "SURVIVED" if status == 0 else f"BROKEN: no test ran to its end\n{output}"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", help=f"Default: all, which are {', '.join(FAULTS)}.")
    names = parser.parse_args().names or list(FAULTS)
    if unknown := set(names) - set(FAULTS):
        parser.error(f"No fault is named {unknown.pop()}.")

    with tempfile.TemporaryDirectory() as scratch:
        archive, copy = Path(scratch, "head.tar"), Path(scratch, "copy").resolve()
        subprocess.run(["git", "archive", "HEAD", "-o", archive], cwd=ROOT, check=True)
        shutil.unpack_archive(archive, copy)
        status, output = outcome(copy, sorted({t for name in names for t in FAULTS[name]["tests"]}))
        if status:
            sys.exit(f"{output}\nThe tests fail without any fault.")
        print(f"Without a fault: {output.splitlines()[-1]}", flush=True)
        caught = 0
        for name in names:
            found = verdict(copy, **FAULTS[name])
            caught += found.startswith("caught")
            print(f"{name}: {found}", flush=True)
    print(f"{caught} of {len(names)} caught.")
    sys.exit(caught < len(names))


if __name__ == "__main__":
    main()
