import contextlib
import tomllib
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

from tests.data.files import write_frames
from tests.testing.installing import installed
from vp_keras import UserError, registry
from vp_keras.cli import main
from vp_keras.recipes import Recipe

ROOT = Path(__file__).parents[1]
WHEEL = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]
TINY = "extends: mim/tiny\ntrain: {steps: 7}"
BREAKAGES = {
    "absent": ("absent:Thing", "failed to load: ModuleNotFoundError"),
    "syntax": ("acme_syntax:Thing", "failed to load: SyntaxError"),
    "exits": ("acme_exits:Thing", "failed to load: SystemExit"),
    "function": ("os.path:join", "does not subclass the base class"),
    "misfiled": ("vp_keras.losses:SquaredError", "does not subclass the base class"),
}


def vpk(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture
def install(tmp_path):
    """Installs a package `acme` with the given entry points and files."""
    with contextlib.ExitStack() as stack:

        def install(entry_points, files):
            for name, text in files.items():
                (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
                (tmp_path / name).write_text(text)
            stack.enter_context(installed(tmp_path, "acme", entry_points))

        yield install


@pytest.mark.parametrize("marker", ["__init__.py", "not-a-package.txt"])
def test_another_package_adds_recipes(install, marker):
    files = {f"acme_recipes/{marker}": "", "acme_recipes/acme/short.yaml": TINY}
    install({"vp_keras.recipes": {"acme": "acme_recipes"}}, files)
    assert Recipe("acme/short").build()[0].train.steps == 7


def test_a_clash_names_both_owners_and_spares_other_names(install):
    entries = {"vp_keras.models": {"mim": "acme:MIM"}, "vp_keras.recipes": {"acme": "acme_recipes"}}
    install(entries, {"acme_recipes/demo.yaml": TINY})
    with pytest.raises(UserError, match=r"acme \(acme:MIM\) and vp-keras"):
        registry.load("models", "mim")
    with pytest.raises(UserError, match=r"acme \(acme_recipes\) and vp-keras"):
        Recipe("demo")
    assert len(Recipe("predrnn/tiny").build()[0].model.cells) == 2


def test_a_broken_plugin_fails_only_its_users(install, tmp_path, caplog):
    values = {name: value for name, (value, _) in BREAKAGES.items()}
    entries = {f"vp_keras.{kind}": values for kind in ("models", "cells", "datasets")}
    entries["vp_keras.recipes"] = {"a": "absent", "b": "acme_exits", "c": "os"}
    install(entries, {"acme_syntax.py": "def", "acme_exits.py": "raise SystemExit(3)"})

    assert {"mim", *BREAKAGES} <= set(vpk("ls", "models").stdout.split())
    assert "mim/tiny" in vpk("ls").stdout
    assert "filters" in vpk("show", "mim").stdout
    frames = write_frames(tmp_path / "frames", np.zeros((24, 16, 16), "uint8"))
    assert vpk("init", frames, "-o", tmp_path / "recipe.yaml").exit_code == 0
    assert caplog.text.count("Cannot read recipes of acme (acme_exits)") == 1

    for name, (value, message) in BREAKAGES.items():
        for command in (["show", name], ["check", "mim/tiny", f"model.type={name}"]):
            result = vpk(*command)
            assert result.exit_code == 2
            assert f"{name!r} of acme ({value}) {message}" in result.stderr


def test_every_package_is_in_the_wheel():
    files = [*ROOT.glob("vp_keras/**/__init__.py"), *ROOT.glob("plugins/**/__init__.py")]
    found = {".".join(f.parent.relative_to(ROOT).parts).removeprefix("plugins.") for f in files}
    assert set(WHEEL["packages"]) == found | {"vpk_recipes"}


def test_every_data_file_is_in_the_wheel():
    def folder(package):
        top, *rest = package.split(".")
        return ROOT.joinpath(WHEEL["package-dir"][top], *rest)

    listed = {
        file
        for package, patterns in WHEEL["package-data"].items()
        for pattern in patterns
        for file in folder(package).glob(pattern)
    }
    files = (file for top in WHEEL["package-dir"] for file in folder(top).rglob("[!.]*"))
    assert {f for f in files if f.is_file() and f.suffix not in (".py", ".pyc")} - listed == set()
