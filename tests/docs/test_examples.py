"""What the pages show is checked here without being run. `walk.py` runs the tutorials."""

import ast
import itertools
import re
import shlex
import tomllib
from pathlib import Path

import click
import pytest
from ruamel.yaml import YAML

from tests.docs.pages import PAGES, ROOT, Page
from tests.testing.installing import installed
from vp_keras import registry
from vp_keras.cli import main
from vp_keras.components import options
from vp_keras.recipes import Recipe, sections
from vp_keras.scaffold import new_plugin

FILE_TYPES = {"csv", "json", "md", "npz", "onnx", "py", "safetensors", "txt"}
# Not in recipes: the first is an option of `vpk predict`, the second an attribute of an export.
OTHER_KEYS = {"data.centres", "model.classes"}


@pytest.fixture(scope="module", autouse=True)
def acme(tmp_path_factory):
    """The plugin that the pages use as their example."""
    folder = new_plugin("acme", tmp_path_factory.mktemp("plugin"))
    project = tomllib.loads((folder / "pyproject.toml").read_text())["project"]
    with installed(folder / "src", project["name"], project["entry-points"]):
        yield


@pytest.fixture(scope="module")
def recipes(acme):
    return set(registry.names("recipes"))


@pytest.fixture(scope="module")
def keys(acme):
    classes = {"train": [sections.Train], "eval": [sections.Eval]}
    for section, kind in ("data", "datasets"), ("model", "models"):
        classes[section] = [registry.load(kind, name) for name in registry.names(kind)]
    found = {f"{s}.{o}" for s in classes for cls in classes[s] for o in ["type", *options(cls)]}
    return found | OTHER_KEYS


@pytest.fixture(
    scope="module",
    params=[path for path in PAGES if path.name != "CHANGELOG.md"],
    ids=lambda path: str(path.relative_to(ROOT)),
)
def page(request):
    return Page(request.param)


def vpk_calls(line):
    """The arguments of each `vpk` in a line of shell."""
    for is_operator, run in itertools.groupby(
        shlex.split(line, comments=True), lambda word: word in ("&&", "&", "|", ">")
    ):
        words = list(itertools.dropwhile(lambda word: word.split("/")[-1] != "vpk", run))
        if words and not is_operator:
            yield words[1:]


def test_every_command_parses_and_its_recipe_builds(page, monkeypatch):
    monkeypatch.setattr(click.Path, "convert", lambda self, value, *_: Path(value))
    group = click.Context(main)
    for line in (line for block in page.blocks for line in block.commands):
        for name, *arguments in vpk_calls(line):
            given = main.get_command(group, name).make_context(name, arguments).params
            assert all("=" in each for each in given.get("overrides", ())), line
            if re.fullmatch(r"[a-z\d_/]+", given.get("recipe", "")):  # Not a file or a placeholder.
                Recipe(given["recipe"], given["overrides"]).build()


def test_commands_in_the_text_exist_with_their_flags(page):
    group = click.Context(main)
    for span in page.code_spans:
        if found := re.match(r"vpk ([a-z][\w-]*)(.*)", span):
            command = main.get_command(group, found[1])
            assert command, span
            flags = {flag for each in command.get_params(group) for flag in each.opts}
            assert set(re.findall(r"(?<= )--?[a-z][\w-]*", found[2])) <= flags, span


def test_every_recipe_and_option_that_is_named_exists(page, recipes, keys):
    lines = [*page.code_spans, *(line for block in page.blocks for line in block.commands)]
    words = {word.strip("'\"") for line in lines for word in line.split()}
    folders = "|".join({name.split("/")[0] for name in recipes})
    assert not {word for word in words if re.fullmatch(rf"({folders})/[a-z\d_/]+", word)} - recipes
    named = filter(None, (re.match(r"(?:data|model|train|eval)\.(\w+)", word) for word in words))
    assert not {each[0] for each in named if each[1] not in FILE_TYPES} - keys


def test_every_yaml_example_builds_and_every_python_one_parses(page):
    for block in page.blocks:
        assert block.language in ("sh", "yaml", "python", "toml", "json", "text"), block.heading
        if block.language == "python":
            ast.parse(block.text)
        elif block.language == "yaml":
            values = YAML(typ="safe").load(block.text)
            is_whole = {"data", "model"} <= values.keys()
            Recipe(values if is_whole else {"extends": "mim/tiny"} | values).build()
