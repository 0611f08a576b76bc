import tomllib
from pathlib import Path

import pytest

from vp_keras import UserError, registry
from vp_keras.recipes import Recipe


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Installs a package `acme` with the given entry points."""

    def install(entry_points):
        for name, text in {
            "acme-1.dist-info/METADATA": "Name: acme\nVersion: 1\n",
            "acme-1.dist-info/entry_points.txt": entry_points,
            "acme_recipes/__init__.py": "",
            "acme_recipes/acme/tiny.yaml": "extends: mim/tiny\ntrain: {steps: 7}",
        }.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        monkeypatch.syspath_prepend(tmp_path)
        registry._entry_points.cache_clear()

    yield install
    registry._entry_points.cache_clear()


def test_another_package_adds_recipes(install):
    install("[vp_keras.recipes]\nacme = acme_recipes\n")
    assert Recipe("acme/tiny").build()[0].train.steps == 7


def test_a_clash_names_both_owners(install):
    install("[vp_keras.models]\nmim = acme:MIM\n")
    with pytest.raises(UserError, match=r"acme \(acme:MIM\) and vp-keras"):
        registry.load("models", "mim")


def test_a_broken_plugin_fails_only_its_users(install):
    install("[vp_keras.cells]\nbroken = absent:Cell\n[vp_keras.recipes]\nacme = absent\n")
    with pytest.raises(UserError, match=r"'broken' of acme .* failed to load"):
        registry.load("cells", "broken")
    assert len(Recipe("mim/tiny").build()[0].model.cells) == 2


def test_every_package_is_in_the_wheel():
    root = Path(__file__).parents[1]
    listed = tomllib.loads((root / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    files = [*root.glob("vp_keras/**/__init__.py"), *root.glob("plugins/**/__init__.py")]
    found = {".".join(f.parent.relative_to(root).parts).removeprefix("plugins.") for f in files}
    assert set(listed) == found | {"vpk_recipes"}
