"""Text that is not quite certain."""

HOLE = "\0"  # in text, starts and ends a part that is not known


class Loose(str):
    """Text that may differ at run time: a command-line default, or text with holes."""


class FilePath(str):
    """A `pathlib` path."""


class Perhaps(str):
    """A name that may or may not be in its list."""


def display_text(text: str) -> str:
    """Text with an ellipsis for each part that is not known."""
    return "…".join(text.split(HOLE)[::2]) if HOLE in text else text
