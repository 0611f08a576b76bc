"""A recipe: read without TensorFlow, then built."""

import contextlib
import functools
import io
import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ruamel.yaml import YAML

from vp_keras import registry
from vp_keras.errors import OptionError, UserError
from vp_keras.recipes import sources
from vp_keras.recipes.problems import Problem, RecipeError
from vp_keras.recipes.tree import Node, from_python, merge

if TYPE_CHECKING:
    from vp_keras.recipes.sections import Parts

RecipeSource = str | os.PathLike[str] | Mapping[str, Any]

# The defaults that are components, and so cannot stand in a constructor.
OPTIMIZER = {"type": "adam"}
METRICS = {  # The first is the monitor.
    "prediction": ["mse", "mae", "psnr", "ssim"],
    "restoration": ["delta_psnr", "delta_ssim"],
    "classification": ["top1", "top5"],
}


class Recipe:
    """The merged values of a recipe.

    Args:
        source: A file, a packaged name, or a mapping shaped like the YAML.
        overrides: Such as `train.steps=100`.
    """

    def __init__(self, source: RecipeSource, overrides: Iterable[str] = ()) -> None:
        if isinstance(source, Mapping):
            self.name = "recipe"
            tree = sources.extended(from_python(source, self.name, Path()))
        else:
            self.name = os.fspath(source)
            tree = sources.read(self.name, Path())
        self._given, self._overrides = tree, tuple(overrides)
        self.tree = self._with_defaults("prediction")

    def _with_defaults(self, task: str) -> Node:
        values = {
            "train": {"optimizer": OPTIMIZER, "monitor": METRICS[task][0]},
            "eval": {"metrics": METRICS[task]},
        }
        defaults, tree = from_python(values, self.name, Path()), self._given
        # Merging the tree in twice keeps its own order, which is the order of reported problems.
        tree = sources.overridden(merge(tree, merge(defaults, tree)), self._overrides)
        # The plain CRPS of 8 samples is least for weights with a fifth too little spread.
        monitor = tree.nearest(["train", "monitor"]).plain()
        if monitor in ("crps", {"type": "crps"}):
            return sources.overridden(tree, ["train.monitor.fair=true"])
        return tree

    @functools.cached_property
    def _for_its_task(self) -> Node:
        """Unlike `tree`, it needs the model's class, and so imports Keras."""
        try:
            model = registry.load("models", str(self.tree.nearest(["model", "type"]).value))
        except UserError:  # The assembly reports it, with its line.
            return self.tree
        return self._with_defaults(model.task)

    @property
    def short_name(self) -> str:
        """A file's stem, or a packaged name with a hyphen for its slash."""
        return Path(self.name).stem if Path(self.name).is_file() else self.name.replace("/", "-")

    def build(self) -> tuple["Parts", dict[str, Any]]:
        """Returns the components, and the recipe with every default and full path written out."""
        from vp_keras.recipes.assembly import Assembly
        from vp_keras.recipes.sections import Parts

        assembly = Assembly()
        built = assembly.construct(Parts, "A recipe", self._for_its_task, [])
        if assembly.problems:
            raise RecipeError(self.name, assembly.problems)
        return built

    @contextlib.contextmanager
    def locating(self, section: str) -> Iterator[None]:
        """Adds the file and line to an `OptionError` that the block raises about `section`."""
        try:
            yield
        except OptionError as error:
            keys = [section, error.option]
            problem = Problem(self.tree.nearest(keys).where, keys, error.message)
            raise RecipeError(self.name, [problem]) from error


def to_yaml(resolved: dict[str, Any]) -> str:
    yaml, text = YAML(typ="safe"), io.StringIO()
    yaml.sort_base_mapping_type_on_output = False  # type: ignore[assignment]
    yaml.width = 1000
    yaml.dump(resolved, text)
    return text.getvalue()
