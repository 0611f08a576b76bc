"""The `vpk` command. Each subcommand imports TensorFlow only when it gets to need it."""

import logging
import os
from typing import Any

import click

from vp_keras.cli import (
    bench,
    check,
    evaluate,
    explain,
    export,
    import_run,
    init,
    ls,
    new_plugin,
    predict,
    report,
    serve,
    show,
    train,
)
from vp_keras.cli.starting import ImportHook
from vp_keras.errors import Mismatch, TrainingDiverged, UserError

NO_TENSORFLOW = """error: TensorFlow is not installed. Training, exporting and serving need it.
Other commands can run on JAX instead, with KERAS_BACKEND=jax."""


class Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            with ImportHook():
                return super().invoke(ctx)
        except BrokenPipeError:
            raise  # Click ends quietly.
        except ModuleNotFoundError as error:
            if (error.name or "").partition(".")[0] != "tensorflow":
                raise
            click.echo(NO_TENSORFLOW, err=True)
            ctx.exit(2)
        except (UserError, OSError, TrainingDiverged, Mismatch) as error:
            click.echo(f"error: {error}", err=True)
            ctx.exit(1 if isinstance(error, TrainingDiverged | Mismatch) else 2)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="vp-keras")
def main() -> None:
    """Train, score and export video prediction models.

    RECIPE is a YAML file or a packaged name (see `vpk ls recipes`). KEY=VALUE overrides one of
    its dotted keys. Try `vpk train demo`.
    """
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    logging.getLogger("absl").setLevel(logging.ERROR)


for module in (
    init,
    train,
    check,
    evaluate,
    predict,
    explain,
    report,
    export,
    import_run,
    serve,
    bench,
    ls,
    show,
    new_plugin,
):
    main.add_command(module.command)
