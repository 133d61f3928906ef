"""Why a model's rows could not be read, and what the user can do about it."""

from __future__ import annotations

from collections.abc import Iterator

from leakcheck.facts.algebra import MAX_PARTS
from leakcheck.facts.rows import Rows, Source, Unread

BY_NAME = "name a CSV or Parquet copy with its --target, then accept this listing"
BY_RUN = "`leakcheck run` sees the real table"
REASONS = {
    Unread.OUTSIDE: "its path, or a link on the way, leaves the project; name its folder with "
    "--data-dir",
    Unread.REMOTE: "nothing is downloaded unless the command line says so; give its folder's URL "
    "as --data-dir, or put a copy of the same name in the project",
    Unread.RUN_TIME: "its path is known only when the code runs, or is a pattern that does not "
    f"give 1 to {MAX_PARTS} tables; write the path out or as an option's default, or {BY_NAME}",
    Unread.FORMAT: f"pickles, arrays and text that the code parses are not opened; {BY_NAME}",
    Unread.QUERY: f"no database is contacted; {BY_NAME}",
}
ITEM_REASONS = REASONS | {
    Unread.RUN_TIME: "its path is known only when the code runs; write the path out or as an "
    "option's default, or run `leakcheck overlap`, then accept this listing"
}
# What these give is bundled, published, generated, images or their paths: no table of the user's.
_WITHOUT_TABLES = frozenset(
    {
        *("sklearn", "imblearn", "seaborn", "statsmodels", "datasets", "tensorflow_datasets"),
        *("numpy", "scipy", "random", "math", "itertools", "builtins", "os", "glob", "pathlib"),
        *("torch", "torchvision", "tensorflow", "keras", "cv2", "PIL", "skimage", "imageio"),
    }
)


def reason_for(source: Source) -> str | None:
    """For a source with no path. None if it is no table, or the model is listed in its stead."""
    if source.unread:
        return REASONS[source.unread]
    package, dot, _ = source.reader.partition(".")
    if not dot or package in _WITHOUT_TABLES:
        return None
    return f"leakcheck does not read what `{source.reader}` gives; {BY_NAME}"


def sources_behind(rows: Rows) -> Iterator[Source]:
    """Those of the rows, and of the rows that they summarise or reshape."""
    for source in rows.sources:
        yield source
        for part in source.key if isinstance(source.key, tuple) else ():
            if isinstance(part, Rows):
                yield from sources_behind(part)
