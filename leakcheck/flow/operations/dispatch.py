"""Finding what a library call means, and what to assume when nothing is declared."""

from __future__ import annotations

import builtins
from collections.abc import Sequence
from functools import cache, partial

from leakcheck.flow.operations import (
    indexing,
    learning,
    recorded_training,
    recording,
    score_records,
    unknown_calls,
)
from leakcheck.flow.operations.batch_values import averaged
from leakcheck.flow.operations.coercion import as_table, map_tables, marks_on, tables_in
from leakcheck.flow.operations.example_objects import own_function
from leakcheck.flow.operations.quotes import quoting
from leakcheck.flow.operations.signatures import apply
from leakcheck.flow.running.handlers import (
    ALIASES,
    CONSTANTS,
    DEFAULTS,
    FINISHERS,
    METHODS,
    PARENTS,
    PROPERTIES,
    Members,
    construct,
    declaration_of,
    function_named,
    functions_of,
)
from leakcheck.flow.running.own_calls import OwnCalls
from leakcheck.flow.running.run import Meaning, Run, Site
from leakcheck.flow.state import lineage
from leakcheck.flow.state.declarations import package_of
from leakcheck.flow.state.paths import current, settled
from leakcheck.flow.state.strings import FilePath
from leakcheck.flow.state.table import Table
from leakcheck.flow.state.values import (
    MISSING,
    Bundle,
    Class,
    Deferred,
    Function,
    Instance,
    Library,
    LibraryObject,
    Map,
    Partial,
    Seq,
    Unknown,
    Value,
    blend,
)

_REVEALS_FRAME = frozenset(
    "dropna fillna drop_duplicates groupby merge select_dtypes sort_values set_index reset_index "
    "describe head isnull isna value_counts interpolate iloc loc columns drop".split()
)
_REVEALS_ARRAY = frozenset(
    "reshape astype mean std median shift rolling sample shape toarray tofile".split()
)
_REVEALS_COLUMN = frozenset("rolling shift diff pct_change ewm value_counts dt str".split())
_REVEALS_NETWORK = frozenset("parameters eval state_dict compile load_state_dict".split())
_REVEALS_ESTIMATOR = frozenset(
    "fit predict predict_proba score transform fit_transform fit_resample evaluate".split()
)


@cache
def library_member(name: str) -> Value:
    return CONSTANTS[name] if name in CONSTANTS else Library(canonical(name))


def flags_of(run: Run) -> Map:
    """Abseil's `FLAGS`, which all of a process's modules share."""
    flags = run.singletons.setdefault("flags", Map(open=True))
    return flags if isinstance(flags, Map) else Map(open=True)


def canonical(name: str) -> str:
    for alias, package in ALIASES.items():
        if name == alias or name.startswith(alias + "."):
            return package + name[len(alias) :]
    return name


def unbound_name(name: str, starred: Sequence[str], own: OwnCalls[Meaning]) -> Value:
    """A builtin, a name from `import *`, or one whose import is in a cell that is not there."""
    if hasattr(builtins, name) or name in ("display", "xrange"):
        return Library(f"builtins.{name}")
    for package in (*reversed(starred), "sklearn", "imblearn"):
        if own.imported(f"{package}.{name}") or name in functions_of(package_of(package)):
            return Library(f"{package}.{name}")
    if starred and name[0].isupper():
        return Library(f"{starred[-1]}.{name}")
    return Library({"pd": "pandas", "np": "numpy"}[name]) if name in ("pd", "np") else Unknown()


def as_declared(name: str, value: Value, run: Run) -> Value:
    """What a module or class binds to a name, unless the settings declare that name."""
    frame, root = run.frame, run.shared.files.root
    path = frame.module.path
    if frame.function or not path.is_relative_to(root):
        return value
    folders = (root.name, *path.relative_to(root).with_suffix("").parts)
    parts = [part for part in folders if part != "__init__"]
    owner = [frame.defining.name] if frame.defining else []
    declared = run.shared.calls.defined(".".join([*parts, *owner, name]))
    if declared is None:
        return value
    replaced = value.attrs.values() if isinstance(value, Class) else [value]
    run.shared.called.update(each.node for each in replaced if isinstance(each, Function))
    return Library(declared)


@cache
def meaning_of(name: str) -> Meaning:
    if meaning := function_named(name):
        return meaning
    known, module = functions_of(package_of(name)), name.partition(".")[2]
    while module := module.rpartition(".")[0]:
        if meaning := known.get(f"{module}.*"):
            return meaning
    return known.get("*") or Meaning(undeclared)


def call_function(site: Site) -> Value:
    meaning = site.run.shared.calls.imported(site.name) or meaning_of(site.name)
    site = site.again() if meaning.declaration.defers else site.on_one_path()
    return recorded_training.of_function(site, partial(apply, meaning, site))


def show(site: Site, mentions: bool = True) -> Unknown:
    """What goes in is neither changed nor scored."""
    for value in site.args if mentions else ():
        learning.mention(site, value)
    shown = Unknown()
    shown.maker = "display"
    return shown


def is_class(site: Site) -> bool:
    """Whether what is called is named as a class is."""
    return site.short_name[:1].isupper()


def undeclared(site: Site) -> Value:
    """A class may turn out to be an estimator. A function may do anything with its input."""
    default = DEFAULTS.get(package_of(site.name))
    if default in ("displays", "plots", "asks"):
        shown = show(site, mentions=default != "plots")
        shown.maker = site.name if default == "asks" else shown.maker
        return shown
    if default == "trains":
        learning.suspect(site, unknown_calls.unknown_training(site), None, weak=True)
    is_constant = site.short_name.isupper() and site.short_name != "SOM"
    if is_class(site) and not is_constant and not any(tables_in(value) for value in site.args[:1]):
        return unknown_calls.unknown_object(construct(site, "object"), site)
    if default == "row-wise":
        return unknown_calls.row_wise(site)
    keeps_rows = default == "keeps-rows"
    return (unknown_calls.rows_kept if keeps_rows else unknown_calls.unknown_call)(site)


def _kinds(value: Value) -> tuple[str, ...]:
    """The kinds whose members a value has, the most particular first."""
    if type(value) is Table:
        return value.view, value.dialect, value.kind, "table"
    if type(value) is LibraryObject:
        return _with_parents(value.kind)
    if isinstance(value, str):
        return ("path", "text") if isinstance(value, FilePath) else ("text", "path")
    own, parent = type(value).__mro__[:2]  # a subclass may only add a recipe
    return (own.__name__,) if parent is object else (own.__name__, parent.__name__)


@cache
def _with_parents(kind: str) -> tuple[str, ...]:
    return (kind, *_with_parents(PARENTS[kind])) if kind in PARENTS else (kind,)


def _find(table: Members, value: Value, name: str) -> Meaning | None:
    for kind in _kinds(value):
        if kind and (meaning := table.get((kind, name)) or table.get((kind, "*"))):
            return meaning
    return None


def call_method(site: Site) -> Value:
    if type(site.receiver) is LibraryObject:
        return recorded_training.of_estimator(site, partial(_call_method, site))
    return recording.of_method(site, partial(_call_method, site))


def _call_method(site: Site) -> Value:
    value, name, own = site.receiver, site.name, site.run.shared.calls
    declared = own.imported(unknown_calls.callee_of(site)) if own and name != "__call__" else None
    if isinstance(value, Unknown) and not declared:
        value = site.receiver = _revealed(value, name, site)
    if meaning := declared or _find(METHODS, value, name):
        result = apply(meaning, site)
        if isinstance(value, str):
            return quoting(result, site, value, *site.values)
        if site.kwargs.get("inplace") is True and isinstance(value, Table):
            if isinstance(result, Table):
                indexing.update(value, result)
            return None
        return result
    site.with_operands()
    if isinstance(value, Table) and (function := own_function(value, name)):
        return site.call(function, value, *site.args, **site.kwargs)
    if isinstance(value, Table):
        return unknown_calls.changed([value], site, keeps_rows=bool(value.only))
    if isinstance(value, Bundle):
        return map_tables(value, lambda table: table.with_steps((unknown_calls.mark_of(site),)))
    if isinstance(value, Map) and name in value.items:
        return site.run.call(value.items[name], site)
    if isinstance(value, Map) and tables_in(value):
        return Map({key: _sent_on(item, site) for key, item in value.items.items()}, value.open)
    if isinstance(value, Unknown) and value.maker == "display":
        return show(site)
    if isinstance(value, Unknown) and value.shaped and not value.model:
        result = blend(value, *site.values)
        return averaged(result, site) if name == "mean" else result
    default = DEFAULTS.get(package_of(unknown_calls.callee_of(site)))
    is_row_wise = default == "row-wise" and name not in unknown_calls.TRAINING
    result = (unknown_calls.row_wise if is_row_wise else unknown_calls.unknown_call)(site)
    if isinstance(result, Unknown):
        result.model = result.model or getattr(value, "model", None)
        result.maker = getattr(value, "maker", "") or name
        result.is_name = getattr(value, "is_name", False)
        if isinstance(value, Seq | Map):
            return blend(value, result)
    return result


def _sent_on(item: Value, site: Site) -> Value:
    """A dict of datasets has their methods, and calls them on each."""
    return site.send(item, site.name, *site.args, **site.kwargs) if tables_in(item) else item


def reveal_learner(value: Unknown, kind: str) -> LibraryObject:
    made = LibraryObject(kind, value.maker if "." in value.maker else "an unknown model")
    made.model, made.choices, made.step = value.model, value.choices, next(iter(value.marks), None)
    made.backdate(value.born)
    made.attrs.born = value.born
    value.learner = made
    return made


def _revealed(value: Unknown, name: str, site: Site) -> Value:
    """What an unknown value must be, given the method that the code calls on it."""
    is_plain = value.steps == value.marks and not value.scores and value.maker != "display"
    if is_plain and not value.learner:
        if name in _REVEALS_NETWORK or name in _REVEALS_ESTIMATOR:
            reveal_learner(value, "network" if name in _REVEALS_NETWORK else "object")
    if value.learner:
        return settled(value.learner)
    if not value.shaped and not value.is_name and value.maker != "display":
        if name in _REVEALS_COLUMN and value.owner and not value.owner[0].shaped:
            frame, column = value.owner
            return indexing.get_item(as_table(frame, site, "frame"), column, site)
        if name in _REVEALS_FRAME or name in _REVEALS_ARRAY:
            return as_table(value, site, "frame" if name in _REVEALS_FRAME else "array")
    return value


def call_inherited(site: Site) -> Value:
    """A method that a project's class takes from a library class, or from the settings."""
    instance, own = site.receiver_as(Instance), site.run.shared.calls
    found = instance.cls.find(site.name)
    names = [found.name] if isinstance(found, Library) else []
    names += (f"{base}.{site.name}" for base in instance.cls.libraries if own)
    declared = next(filter(None, map(own.imported, names)), None)
    meaning = None if declared else METHODS.get(("Instance", site.name))
    if meaning and (result := apply(meaning, site)) is not MISSING:
        return result
    site.receiver = instance.core
    result = apply(declared, site) if declared else call_method(site)
    return instance if result is instance.core else result


def core_for(cls: Class, site: Site) -> LibraryObject:
    """The library side of a new instance."""
    for name in cls.libraries:
        own = site.run.shared.calls.imported(name)
        how = own.declaration if own else declaration_of(name)
        kind = how.base
        if kind == "network":
            return LibraryObject(kind, f"{package_of(name)}.{cls.name}")
        if kind:
            core = LibraryObject(kind, name, site.args, site.kwargs)
            core.declaration = how if how.defers else core.declaration
            return core
    return LibraryObject("base", cls.name)


def finish_instance(instance: Instance, site: Site) -> None:
    """What its library class does with a new instance of the project's subclass."""
    if finish := FINISHERS.get(instance.core.kind):
        site.receiver = instance
        site.run.operate(lambda: finish(site.again()))


def class_member(cls: Class, name: str) -> Value:
    """A class method of its library class, which is declared as `Class.method` or `kind.method`."""
    for base in cls.libraries:
        package = package_of(base)
        for owner in (base, f"{package}.{declaration_of(base).base}"):
            if f"{owner.rpartition('.')[2]}.{name}" in functions_of(package):
                return Partial(Library(f"{owner}.{name}"), (cls,))
    return Unknown()


def read_attribute(site: Site) -> Value:
    if type(site.receiver) is LibraryObject:
        return recorded_training.of_fitted(site, partial(_read_attribute, site))
    return recording.of_attribute(site, partial(_read_attribute, site))


def _read_attribute(site: Site) -> Value:
    value, name = site.receiver, site.name
    if isinstance(value, Unknown):
        if value.records and name in ("iloc", "loc", "at"):
            return value
        if score_records.has_field(value, name):
            return score_records.field_of(value, name, site)
        if name in ("iloc", "loc", "columns", "shape", "dt", "str") or value.learner:
            value = site.receiver = _revealed(value, name, site)
    if isinstance(value, LibraryObject) and name in value.attrs:
        return current(value.attrs[name])
    if isinstance(value, Table) and value.kind == "row":
        if (function := own_function(value, name)) and function.binding == "property":
            return site.call(function, value)
        if name in value.columns:
            return indexing.get_item(value, name, site)
    if meaning := _find(PROPERTIES, value, name):
        return apply(meaning, site)
    if isinstance(value, Map) and name in value.items:
        return current(value.items[name])
    if isinstance(value, Map) and value.open and not _find(METHODS, value, name):
        return value.unlisted(name)
    if isinstance(value, Deferred):
        return value  # a namespace of methods, such as `.dt`
    if isinstance(value, Table) and (name in value.columns or not _find(METHODS, value, name)):
        if value.only and name not in value.columns:
            return value.holding(lineage.combined([value.only], site.place))
        return indexing.get_item(value, name, site)
    if isinstance(value, Unknown):
        found = value.member(name)
    elif isinstance(value, LibraryObject):
        found = value.attrs[name] = value.kwargs.get(name, Unknown())
    else:
        found = blend(value) if isinstance(value, Seq) else Unknown()
    if isinstance(found, Unknown) and isinstance(value, LibraryObject):
        found.steps = found.steps or marks_on(value)
    if isinstance(found, Unknown) and not isinstance(value, Unknown):
        found.bound = (value, name)
    return found
