import dataclasses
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
    required=True,
    help="A .mp4, .gif, .npy or .h5 file, or a new folder for frames.",
)
@arguments.horizon
@click.option("--samples", type=int, help="Forecasts to make, with the seeds from --seed on.")
@arguments.seed
@click.option("--no-clip", is_flag=True, help="Let values leave the data's range.")
def command(
    run: Path,
    source: Path,
    overrides: tuple[str, ...],
    output: Path,
    horizon: int | None,
    samples: int | None,
    seed: int,
    no_clip: bool,
) -> None:
    """Continue a video, an array or a folder of frames from its last frames.

    INPUT is read as the training files were. KEY=VALUE says how it differs, as data.no_data=0 does.
    If the model needs actions or other fields, give a .npz or .h5 file of those and `frames`.
    """
    from vp_keras.pictures import outputs

    outputs.check_target(output)
    if output.exists() and output.resolve().is_relative_to(source.resolve()):
        raise UserError(f"{output} is the input. Write the forecast somewhere else.")
    trained = vp_keras.load(run)
    if trained.depends_on(output):
        raise UserError(f"{output} is the run's weights or data. Write the forecast elsewhere.")
    context = trained.read(source, *overrides)
    prediction = trained.predict(context, horizon, samples=samples, seed=seed, clip=not no_clip)
    data = dataclasses.replace(trained.data, time_step=context.time_step)
    times = context.valid_times(prediction.shape[-4])
    if samples is None:
        outputs.write(output, prediction, data, times)
    else:
        outputs.write_samples(output, prediction, seed, data, times)
    click.echo(output)
