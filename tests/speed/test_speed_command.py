"""The benchmark's bookkeeping, on a part that times nothing."""

import sys
import types
from functools import partial

import pytest

from benchmarks.speed import Case, processes
from benchmarks.speed import __main__ as command


@pytest.fixture
def run(monkeypatch, tmp_path, capsys):
    """Runs the command, and returns its status, the models that it measured and its rows."""

    def run(*arguments, **seconds):
        measured = []

        def measure(model):
            measured.append(model)
            return {"seconds": seconds[model.rstrip("+")]}

        part = types.ModuleType("part", "A caption.")
        part.COLUMNS = {"Seconds": "{seconds:s}", "Absent": "{absent}"}
        part.cases = lambda _: (Case({"Model": m}, partial(measure, m)) for m in ("A", "B++", "C"))
        monkeypatch.setitem(sys.modules, "benchmarks.speed.shapes", part)
        status = command.main(["shapes", "--output", str(tmp_path / "rows.jsonl"), *arguments])
        lines = capsys.readouterr().out.splitlines()
        return status, measured, [line for line in lines if line.startswith("|")][2:]

    return run


def test_a_failure_is_shown_and_only_it_is_measured_again(run):
    rows = ["| A | 0.0123 |  |", "| B++ | failed: KeyError: 'B' |  |", "| C | 123 |  |"]
    assert run(A=0.01234, C=123.4) == (1, ["A", "B++", "C"], rows)
    rows[1] = "| B++ | 2.00 |  |"
    assert run(A=9, B=2, C=9) == (0, ["B++"], rows)
    rows[2] = "| C | 9.00 |  |"
    assert run("--redo", "shapes / c", A=9, C=9) == (0, ["C"], rows)
    assert run("--show", "--redo", ".") == (0, [], rows)


def test_rows_can_be_chosen(run):
    assert run("--models", "bpp", B=1) == (0, ["B++"], ["| B++ | 1.00 |  |"])
    assert run("--only", "/ A", "--stop-after", "0") == (0, [], ["| A | not measured |  |"])


def test_a_shared_process_is_replaced_after_an_error_or_a_timeout(monkeypatch):
    call = partial(processes.call, fresh=False)
    monkeypatch.setattr(processes.Worker, "timeout", 60)
    first = call("os:getpid")
    assert call("builtins:print", "not an answer") is None
    assert call("os:getpid") == first != processes.call("os:getpid")
    with pytest.raises(processes.Failed, match="ValueError: math domain error"):
        call("math:sqrt", -1)
    assert call("os:getpid") != first
    monkeypatch.setattr(processes.Worker, "timeout", 0.05)
    with pytest.raises(processes.Failed, match=r"over 0\.05 s"):
        call("time:sleep", 60)
    processes.close_shared()
