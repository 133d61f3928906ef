"""Errors, and how they are worded for the user."""

from collections.abc import Collection, Iterable
from pathlib import Path

from leakcheck.core import gate


class InputError(Exception):
    """Bad usage, settings or input. The message is one line that names the cause."""


class StoreError(InputError):
    """A store at a URL cannot be read. It ends the run: its tables are not merely absent."""


def unknown_name(kind: str, name: str, known: Iterable[str]) -> str:
    """Say that `name` is unknown, and suggest the nearest known one."""
    import difflib

    nearest = difflib.get_close_matches(name, list(known), n=1, cutoff=0.5)
    return f"unknown {kind} `{name}`" + (f"; did you mean `{nearest[0]}`?" if nearest else "")


def known_names(
    kind: str, names: Iterable[str], known: Collection[str], where: str
) -> tuple[str, ...]:
    """The names, if each is among the known ones."""
    names = tuple(names)
    for name in names:
        if name not in known:
            raise InputError(f"{where}: {unknown_name(kind, name, known)}")
    return names


def describe(error: Exception) -> str:
    """One line, with the last place in leakcheck's own code, for a bug report."""
    import traceback

    package = {Path(__file__).parents[1].name, "rules"}
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if package.intersection(Path(frame.filename).parts)]
    where = f" at {Path(own[-1].filename).name}:{own[-1].lineno}" if own else ""
    return f"{type(error).__name__}{where}: {gate.cause_of(error)}".removesuffix(": ")
