"""Gathering a recipe from its file, the recipes it extends, and overrides."""

from collections.abc import Iterable
from pathlib import Path

from vp_keras import registry
from vp_keras.errors import UserError
from vp_keras.recipes.tree import MAX_BYTES, MAX_DEPTH, Node, from_python, located, merge, parse


def read(name: str, folder: Path, chain: tuple[Path, ...] = ()) -> Node:
    """Reads a file, relative to `folder`, or a packaged recipe, with all that it extends."""
    path = located(name, folder)
    label = str(path)
    if not path.is_file():
        if path.suffix.lower() in (".yaml", ".yml"):
            raise UserError(f"{path} does not exist.")
        path, label = registry.load("recipes", name), name
    if path.resolve() in chain or len(chain) > MAX_DEPTH:
        raise UserError(f"{label} extends itself, or a chain of over {MAX_DEPTH} recipes.")
    with path.open("rb") as file:
        tree = parse(file.read(MAX_BYTES + 1), label, path.parent)
    return extended(tree, (*chain, path.resolve()))


def extended(tree: Node, chain: tuple[Path, ...] = ()) -> Node:
    if not isinstance(tree.value, dict):
        raise UserError(f"{tree.where} is not a recipe: a mapping with `data` and `model`.")
    # A heading with nothing under it changes nothing.
    own = {key: node for key, node in tree.value.items() if node.value is not None}
    if not (parent := own.pop("extends", None)):
        return tree.holding(own)
    try:
        base = read(str(parent.value), parent.folder, chain)
    except UserError as error:
        raise UserError(f"{parent.where}: extends: {error}") from error
    return merge(base, tree.holding(own))


def overridden(tree: Node, overrides: Iterable[str]) -> Node:
    """Applies `dotted.key=value` pairs. Changes of `type` go first, so order does not matter."""
    changes = []
    for override in overrides:
        key, equals, text = override.partition("=")
        keys = key.strip().split(".")
        if not equals or not all(keys) or len(keys) > MAX_DEPTH:
            raise UserError(f"{override!r} is not an override. Write it as train.steps=100.")
        where = "command line"
        if keys[-1] == "path" and text != "null":
            node = Node(text, where, Path())  # As typed: `#` and `:` mean nothing in a path.
        else:
            node = parse(text, f"{where}: {key}", Path(), numbered=False)
            node = from_python(node.plain(), where, Path())
        changes.append((keys, node))
    for keys, node in sorted(changes, key=lambda c: (len(c[0]), c[0][-1] != "type")):
        tree = _set(tree, keys, node)
    return tree


def _set(tree: Node, keys: list[str], node: Node) -> Node:
    if not keys:
        return merge(tree, node)
    key, *rest = keys
    if isinstance(tree.value, list):
        if not key.isdecimal() or int(key) >= len(tree.value):
            raise UserError(f"command line: {key!r} is not an index of the list at {tree.where}.")
        items = list(tree.value)
        items[int(key)] = _set(items[int(key)], rest, node)
        return tree.holding(items)
    if not isinstance(tree.value, dict):
        # A bare name is short for {type: name}.
        tree = node.holding({"type": tree} if isinstance(tree.value, str) else {})
    if keys == ["type"]:
        return merge(tree, node.holding({"type": node}))
    return tree.holding(
        tree.value | {key: _set(tree.value.get(key, node.holding(None)), rest, node)}
    )
