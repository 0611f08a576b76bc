import click

from vp_keras import registry
from vp_keras.errors import UserError, suggestion


@click.command("show")
@click.argument("name")
def command(name: str) -> None:
    """Show a component's options or a packaged recipe. `train` and `eval` show those sections."""
    from vp_keras.recipes.manual import describe

    if name in ("train", "eval"):
        from vp_keras.recipes import sections

        click.echo(describe(getattr(sections, name.title()), name))
        return
    kinds = [kind for kind in registry.KINDS if name in registry.names(kind)]
    if not kinds:
        known = (other for kind in registry.KINDS for other in registry.names(kind))
        raise UserError(f"Nothing is named {name!r}.{suggestion(name, known)} Run `vpk ls`.")
    for kind in kinds:
        found = registry.load(kind, name)
        if kind == "recipes":
            click.echo(found.read_text(encoding="utf-8"), nl=False)
        else:
            click.echo(describe(found, f"{name} ({registry.KINDS[kind]})"))
