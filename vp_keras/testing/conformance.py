"""Running every check on one model, and reporting all that failed."""

import tempfile
import textwrap
from collections.abc import Iterable
from pathlib import Path

from vp_keras import registry
from vp_keras.errors import UserError
from vp_keras.recipes import RecipeSource
from vp_keras.testing import checks
from vp_keras.testing.results import Fault
from vp_keras.testing.specimen import Specimen

_CHECKS = {
    "builds": checks.builds,
    "learns": checks.learns,
    "batch": checks.is_independent_of_its_batch,
    "seeds": checks.uses_seeds_as_it_says,
    "targets": checks.ignores_targets,
    "run_folder": checks.reloads_from_its_run,
    "keras_file": checks.reloads_from_a_keras_file,
    "export": checks.exports,
    "jax": checks.runs_on_jax,
}
CHECKS = tuple(_CHECKS)


class ChecksFailed(AssertionError):
    """A model did not pass.

    Attributes:
        failures: What is wrong, by the name of each check that failed.
    """

    def __init__(self, name: str, failures: dict[str, str], not_run: list[str]) -> None:
        parts = [f"The model {name!r} failed {len(failures)} of its checks."]
        parts += [f"{check}\n{textwrap.indent(text, '  ')}" for check, text in failures.items()]
        if not_run:
            parts.append(f"Not run, for want of a trained model: {', '.join(not_run)}.")
        super().__init__("\n\n".join(parts))
        self.failures = failures


def check_model(
    name: str, *overrides: str, recipe: RecipeSource | None = None, skip: Iterable[str] = ()
) -> None:
    """Trains a registered model in a temporary folder, and makes every check in `CHECKS`.

    Args:
        name: The model, as `vpk ls models` lists it.
        overrides: Of the recipe, such as `model.norm=channel`.
        recipe: A file, a packaged name or a mapping. Default: `<name>/tiny`.
        skip: Checks to leave out. None is ever left out unasked, even if JAX is missing.

    Raises:
        ChecksFailed: An `AssertionError` that says what each failed check found.
        UserError: The model, the recipe or a check to skip is not known.
    """
    skip = {skip} if isinstance(skip, str) else set(skip)
    if unknown := skip - set(CHECKS):
        raise UserError(f"No check is named {min(unknown)!r}. The checks: {', '.join(CHECKS)}.")
    registry.load("models", name)
    waiting = [check for check in CHECKS if check not in skip]
    errors: dict[str, Exception] = {}
    with tempfile.TemporaryDirectory() as scratch:
        source = f"{name}/tiny" if recipe is None else recipe
        specimen = Specimen(name, source, overrides, Path(scratch))
        while waiting:
            check = waiting.pop(0)
            try:
                _CHECKS[check](specimen)
            except Exception as error:
                errors[check] = error
                if not specimen.is_trained:
                    break
    if errors:
        failures = {check: _text(error) for check, error in errors.items()}
        raised = [e.__cause__ if isinstance(e, Fault) else e for e in errors.values()]
        crashes = [error for error in raised if isinstance(error, Exception)]
        cause = ExceptionGroup("What the model raised", crashes) if crashes else None
        raise ChecksFailed(name, failures, waiting) from cause


def _text(error: Exception) -> str:
    explained = isinstance(error, Fault | UserError)
    return str(error) if explained else f"It raised {type(error).__name__}: {error}"
