import signal
from pathlib import Path

import click

import vp_keras
from vp_keras.cli import arguments
from vp_keras.errors import UserError


@click.command("predict")
@arguments.run
@arguments.source
@arguments.overrides
@click.option(
    "-o",
    "--output",
    type=arguments.PATH,
    help="A .mp4, .gif, .npy or .h5 file, or a new folder for frames. A classifier needs none.",
)
@arguments.horizon
@click.option("--samples", type=int, help="Forecasts to make, with the seeds from --seed on.")
@arguments.seed
@click.option("--impute", is_flag=True, help="Give INPUT back with what was missing filled in.")
@click.option("--no-clip", is_flag=True, help="Let values leave the data's range.")
def command(
    run: Path,
    source: Path,
    overrides: tuple[str, ...],
    output: Path | None,
    horizon: int | None,
    samples: int | None,
    seed: int,
    impute: bool,
    no_clip: bool,
) -> None:
    """Continue, restore or classify a video, an array or a folder of frames.

    INPUT is read as the training files were. KEY=VALUE says how it differs, as data.no_data=0 does.
    If the model needs actions or other fields, give a .npz or .h5 file of those and `frames`.
    Entities' centres can be a CSV file, as in data.centres=FILE.csv. A restorer also writes .mkv,
    .mov and .yuv, and takes output.qp=N and output.codec=hevc.
    """
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # Clears a half-written output.
    trained = vp_keras.load(run)
    task = trained.data.task
    options = {"horizon": horizon, "samples": samples, "seed": seed or None}
    options = {k: v for k, v in (options | {"impute": impute or None}).items() if v is not None}
    if options and task != "prediction":
        raise UserError(f"--{min(options)} is for prediction, and this run is for {task}.")
    if no_clip and task != "classification":
        options["clip"] = False
    click.echo(trained.predict_to(source, overrides, output, **options))
