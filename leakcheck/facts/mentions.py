"""What messages call a model and its rows. Only a name from the code goes in backticks."""

from leakcheck.facts.holdout import core_estimator
from leakcheck.facts.records import Model
from leakcheck.facts.rows import Source

_UNREAD = ("", "parameter", "groupby")  # the readers of rows that the code gives no name


def model_name(model: Model) -> str:
    """Its class. A pipeline, a search or an unknown factory only holds or makes the model."""
    if not (core := core_estimator(model.estimator)):
        return "an unknown model"
    package, is_function = core.name.partition(".")[0], core.short_name[:1].islower()
    if not is_function or package == core.name:
        return core.short_name
    return f"{package}.{core.short_name}" if model.family else "an unknown model"


def model_mention(model: Model) -> str:
    name = model_name(model)
    return "the model" if " " in name else f"`{name}`"


def source_mention(source: Source) -> str:
    return source.name if source.reader in _UNREAD else f"`{source.name}`"


def read_note(source: Source, is_observed: bool) -> str:
    if is_observed or source.reader in _UNREAD:
        return "the rows are first seen here"
    found = " (found in the project by its file name)" if source.guessed else ""
    return f"`{source.name}` is read here{found}"
