from pathlib import Path

import click

import vp_keras
from vp_keras.cli import arguments
from vp_keras.errors import UserError


@click.command("predict")
@arguments.run
@click.argument("source", metavar="INPUT", type=arguments.PATH)
@click.option(
    "-o",
    "--output",
    type=arguments.PATH,
    required=True,
    help="A .mp4, .gif, .npy or .h5 file, or a new folder for PNG frames.",
)
@click.option("--horizon", type=int, help="Frames to predict [default: as in training].")
@click.option("--seed", type=int, default=0, help="For stochastic models.")
@click.option("--no-clip", is_flag=True, help="Let values leave the data's range.")
def command(
    run: Path, source: Path, output: Path, horizon: int | None, seed: int, no_clip: bool
) -> None:
    """Continue a video or a .npy array from its last frames."""
    from vp_keras.data.inputs import context_from_file
    from vp_keras.pictures import outputs

    outputs.check_target(output)
    if output.resolve() == source.resolve():
        raise UserError(f"{output} is the input. Write the forecast somewhere else.")
    trained = vp_keras.load(run)
    if trained.depends_on(output):
        raise UserError(f"{output} is the run's weights or data. Write the forecast elsewhere.")
    context, time_step = context_from_file(source, trained.data)
    prediction = trained.predict(context, horizon, seed=seed, clip=not no_clip)
    outputs.write(output, prediction, trained.data.range, time_step)
    click.echo(output)
