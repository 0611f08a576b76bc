"""Showing names that come from users' files, so that they stay text."""

FORMULA_STARTS = ("=", "+", "-", "@")


def one_line(text: str) -> str:
    """A name must not be able to end a comment or a row, or to steer a terminal."""
    return "".join(each if each.isprintable() else " " for each in text)


def as_cell(text: str) -> str:
    """Keeps a spreadsheet from running a CSV field as a formula."""
    text = one_line(text)
    return f"'{text}" if text.lstrip().startswith(FORMULA_STARTS) else text
