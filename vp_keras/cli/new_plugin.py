import click

from vp_keras.scaffold import new_plugin


@click.command("new-plugin")
@click.argument("name")
def command(name: str) -> None:
    """Write ./NAME: a package with a cell, a model, the recipe NAME/tiny and a test."""
    folder = new_plugin(name)
    click.echo(
        f"Wrote ./{folder}. Next: pip install --editable ./{folder} && vpk train {name}/tiny"
    )
