import click

from vp_keras import registry


@click.command("ls")
@click.argument("kind", type=click.Choice(list(registry.KINDS)), required=False, metavar="[KIND]")
def command(kind: str | None) -> None:
    """List what is installed: everything, or one KIND such as recipes or models."""
    if kind:
        click.echo("\n".join(registry.names(kind)))
        return
    for each in registry.KINDS:
        line = f"{each + ':':12}{', '.join(registry.names(each))}"
        click.echo(click.wrap_text(line, subsequent_indent=" " * 12))
