"""Why a model's rows could not be read, and what the user can do about it."""

from __future__ import annotations

from collections.abc import Iterator

from leakcheck.facts.rows import Rows, Source, Unread

EXPORT = "save it as CSV or Parquet, and name that file with its --target"
_REASONS = {
    Unread.OUTSIDE: "its path, or a link on the way, leaves the project; name its folder with "
    "--data-dir",
    Unread.REMOTE: "nothing is downloaded; put a copy of the same name in the project, or name "
    "the copy's folder with --data-dir",
    Unread.RUN_TIME: "its path is known only when the code runs; give the path a default, or "
    "name the table with its --target",
    Unread.FORMAT: f"pickles, arrays and text that the code parses are not opened; {EXPORT}",
    Unread.QUERY: f"no database is contacted; {EXPORT}",
}
# What these give is bundled, published, generated, or images: no table of the user's.
_WITHOUT_TABLES = frozenset(
    {
        *("sklearn", "imblearn", "seaborn", "statsmodels", "datasets", "tensorflow_datasets"),
        *("numpy", "scipy", "random", "math", "itertools", "builtins"),
        *("torch", "torchvision", "tensorflow", "keras", "cv2", "PIL", "skimage", "imageio"),
    }
)


def reason_for(source: Source) -> str | None:
    """For a source with no path. None if it is no table, or the model is listed in its stead."""
    if source.unread:
        return _REASONS[source.unread]
    package, dot, _ = source.reader.partition(".")
    if not dot or package in _WITHOUT_TABLES:
        return None
    return f"leakcheck does not read what `{source.reader}` gives; {EXPORT}"


def sources_behind(rows: Rows) -> Iterator[Source]:
    """Those of the rows, and of the rows that they summarise or reshape."""
    for source in rows.sources:
        yield source
        for part in source.key if isinstance(source.key, tuple) else ():
            if isinstance(part, Rows):
                yield from sources_behind(part)
