import json
from pathlib import Path

import click

from vp_keras import registry
from vp_keras.cli import arguments

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command("import")
@click.argument("importer")
@click.argument("checkpoint", type=FILE)
@arguments.overrides
@click.option("--config", type=FILE, help="The settings, if CHECKPOINT lacks them.")
@click.option("-o", "--output", type=arguments.PATH, required=True, help="A new run folder.")
def command(
    importer: str, checkpoint: Path, overrides: tuple[str, ...], config: Path | None, output: Path
) -> None:
    """Make a run from another program's weights. IMPORTER is one of `vpk ls importers`.

    KEY=VALUE sets an option that `vpk show IMPORTER` lists, or a key of the run's data, train or
    eval, such as data.path.
    """
    registry.load("importers", importer)  # Reports a wrong name before TensorFlow loads.
    from vp_keras.api.importing import import_run

    run = import_run(importer, checkpoint, *overrides, config=config, output=output)
    click.echo("\n".join(json.loads(run.folder.origin.read_bytes())["notes"]))
    click.echo(f"\nRun: {output} ({run.model.count_params():,} parameters)")
