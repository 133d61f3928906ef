"""Finding what a library call means, and what to assume when nothing is declared."""

from __future__ import annotations

import builtins
from collections.abc import Sequence
from functools import cache

from leakcheck.flow import indexing, learning, lineage, unknown_calls
from leakcheck.flow.coercion import as_table, map_tables, marks_on, tables_in
from leakcheck.flow.handlers import (
    FUNCTIONS,
    METHODS,
    MODULES,
    PARENTS,
    PROPERTIES,
    Handler,
    construct,
)
from leakcheck.flow.paths import current, settled
from leakcheck.flow.run import Site
from leakcheck.flow.strings import FilePath
from leakcheck.flow.table import Table
from leakcheck.flow.values import (
    MISSING,
    Bundle,
    Class,
    Deferred,
    Instance,
    Library,
    LibraryObject,
    Map,
    Seq,
    Unknown,
    Value,
    blend,
)

ALIASES = {
    "tensorflow.keras": "keras",
    "tensorflow.python.keras": "keras",
    "tf_keras": "keras",
    "pytorch_lightning": "lightning",
    "lightning.pytorch": "lightning",
    "modin.pandas": "pandas",
    "dask.dataframe": "pandas",
    "cudf": "pandas",
    "cupy": "numpy",
    "jax.numpy": "numpy",
    "cuml": "sklearn",
    "dask_ml": "sklearn",
    "sklearn.externals.joblib": "joblib",
    "cPickle": "pickle",
    "cloudpickle": "pickle",
    "dill": "pickle",
}
_CONSTANTS = {
    "os.sep": "/",
    "os.path.sep": "/",
    "os.curdir": ".",
    "os.pardir": "..",
    "numpy.newaxis": None,
}
# Their calls show things: what goes in is neither changed nor scored.
_PLOTS = frozenset("matplotlib seaborn plotly pylab bokeh altair".split())
DISPLAYS = _PLOTS | frozenset(
    "mlflow wandb logging loguru warnings IPython streamlit rich "
    "pprint time sys gc missingno wordcloud graphviz pydotplus tabulate shap lime eli5".split()
)
# Their functions make each row from that row alone, and so do their classes.
ROW_WISE = frozenset(
    "torch keras tensorflow math re nltk cv2 PIL skimage librosa string json builtins "
    "transformers gensim spacy torchvision datetime unicodedata os".split()
)
ROW_KEEPING = frozenset("numpy scipy statsmodels".split())
# Using one of these is a sign that a model is trained.
FRAMEWORKS = frozenset(
    "autogluon autokeras autosklearn darts fastai flaml h2o lazypredict prophet pycaret setfit "
    "sktime surprise tpot trl".split()
)
_REVEALS_FRAME = frozenset(
    "dropna fillna drop_duplicates groupby merge select_dtypes sort_values set_index reset_index "
    "describe head isnull isna value_counts interpolate iloc loc columns drop".split()
)
_REVEALS_ARRAY = frozenset(
    "reshape astype mean std median shift rolling sample shape toarray".split()
)
_REVEALS_COLUMN = frozenset("rolling shift diff pct_change ewm value_counts dt str".split())
_REVEALS_NETWORK = frozenset("parameters eval state_dict compile load_state_dict".split())
_REVEALS_ESTIMATOR = frozenset(
    "fit predict predict_proba score transform fit_transform fit_resample evaluate".split()
)


@cache
def library_member(name: str) -> Value:
    return _CONSTANTS[name] if name in _CONSTANTS else Library(canonical(name))


def canonical(name: str) -> str:
    for alias, package in ALIASES.items():
        if name == alias or name.startswith(alias + "."):
            return package + name[len(alias) :]
    return name


def unbound_name(name: str, starred: Sequence[str]) -> Value:
    """A builtin, a name from `import *`, or one whose import is in a cell that is not there."""
    if hasattr(builtins, name) or name in ("display", "xrange"):
        return Library(f"builtins.{name}")
    for package in (*reversed(starred), "sklearn", "imblearn"):
        if f"{package.partition('.')[0]}.{name}" in FUNCTIONS:
            return Library(f"{package}.{name}")
    if starred and name[0].isupper():
        return Library(f"{starred[-1]}.{name}")
    return Library({"pd": "pandas", "np": "numpy"}[name]) if name in ("pd", "np") else Unknown()


@cache
def _handler_for(name: str) -> Handler:
    package, short = name.partition(".")[0], name.rpartition(".")[2]
    if handler := FUNCTIONS.get(name) or FUNCTIONS.get(f"{package}.{short}"):
        return handler
    prefix = name
    while prefix := prefix.rpartition(".")[0]:
        if handler := MODULES.get(prefix):
            return handler
    return _show if package in DISPLAYS else undeclared


def call_function(site: Site) -> Value:
    return _handler_for(site.name)(site)


def _show(site: Site) -> Value:
    package = site.name.partition(".")[0]
    for value in site.args if package not in _PLOTS else ():
        learning.mention(site, value)
    shown = Unknown()
    shown.maker = "display" if package != "streamlit" else site.name
    return shown


def undeclared(site: Site) -> Value:
    """A class may turn out to be an estimator. A function may do anything with its input."""
    package, name = site.name.partition(".")[0], site.short_name
    if package in FRAMEWORKS:
        learning.suspect(site, unknown_calls.unknown_training(site), None, weak=True)
    is_class = (name[:1].isupper() and not name.isupper()) or name in ("UMAP", "SOM")
    if is_class and not any(tables_in(value) for value in site.args[:1]):
        return unknown_calls.unknown_object(construct(site, "object"), site)
    if package in ROW_WISE:
        return unknown_calls.row_wise(site)
    return (unknown_calls.rows_kept if package in ROW_KEEPING else unknown_calls.unknown_call)(site)


def _kinds(value: Value) -> tuple[str, ...]:
    """The kinds whose members a value has, the most particular first."""
    if type(value) is Table:
        return value.view, value.dialect, value.kind, "table"
    if type(value) is LibraryObject:
        return _with_parents(value.kind)
    if isinstance(value, str):
        return ("path", "text") if isinstance(value, FilePath) else ("text", "path")
    return (type(value).__name__,)


@cache
def _with_parents(kind: str) -> tuple[str, ...]:
    return (kind, *_with_parents(PARENTS[kind])) if kind in PARENTS else (kind,)


def _find(table: dict[tuple[str, str], Handler], value: Value, name: str) -> Handler | None:
    for kind in _kinds(value):
        if kind and (handler := table.get((kind, name)) or table.get((kind, "*"))):
            return handler
    return None


def call_method(site: Site) -> Value:
    value, name = site.receiver, site.name
    if isinstance(value, Unknown):
        value = site.receiver = _revealed(value, name, site)
    if handler := _find(METHODS, value, name):
        result = handler(site)
        if site.kwargs.get("inplace") is True and isinstance(value, Table):
            if isinstance(result, Table):
                indexing.update(value, result)
            return None
        return result
    if isinstance(value, Table):
        if name == "backward":
            learning.suspect(site, unknown_calls.unknown_training(site), None, weak=True)
        return unknown_calls.changed([value], site, keeps_rows=bool(value.only))
    if isinstance(value, Bundle):
        return map_tables(value, lambda table: table.with_steps((unknown_calls.mark_of(site),)))
    if isinstance(value, Map) and name in value.items:
        return site.run.call(value.items[name], site)
    if isinstance(value, Map) and tables_in(value):
        return Map({key: _sent_on(item, site) for key, item in value.items.items()}, value.open)
    if isinstance(value, Unknown) and value.maker == "display":
        return _show(site)
    if isinstance(value, Unknown) and value.shaped and not value.model:
        return blend(value, *site.values)
    package = unknown_calls.callee_of(site).partition(".")[0]
    is_row_wise = package in ROW_WISE and name not in unknown_calls.TRAINING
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


def _revealed(value: Unknown, name: str, site: Site) -> Value:
    """What an unknown value must be, given the method that the code calls on it."""
    if not value.learner and value.steps == value.marks and not value.scores:
        if name in _REVEALS_NETWORK or name in _REVEALS_ESTIMATOR:
            kind = "network" if name in _REVEALS_NETWORK else "object"
            value.learner = LibraryObject(
                kind, value.maker if "." in value.maker else "an unknown model"
            )
            value.learner.model, value.learner.choices = value.model, value.choices
            value.learner.step = next(iter(value.marks), None)
            value.learner.backdate(value.born)
            value.learner.attrs.born = value.born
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
    """A method that a project's class takes from a library class."""
    handler = METHODS.get(("Instance", site.name))
    if handler and (result := handler(site)) is not MISSING:
        return result
    instance = site.receiver_as(Instance)
    site.receiver = instance.core
    result = call_method(site)
    return instance if result is instance.core else result


def core_for(cls: Class, site: Site) -> LibraryObject:
    """The library side of a new instance."""
    for name in cls.libraries:
        package, short = name.partition(".")[0], name.rpartition(".")[2]
        networks = ("Module", "Model", "Sequential", "LightningModule")
        if package in ("torch", "keras", "lightning", "transformers") and short.endswith(networks):
            return LibraryObject("network", f"{package}.{cls.name}")
        if short.endswith("Trainer") and package == "transformers":
            return LibraryObject("trainer", name, site.args, site.kwargs)
    return LibraryObject("base", cls.name)


def read_attribute(site: Site) -> Value:
    value, name = site.receiver, site.name
    if isinstance(value, Unknown):
        if name in ("iloc", "loc", "columns", "shape", "dt", "str") or value.learner:
            value = site.receiver = _revealed(value, name, site)
    if isinstance(value, LibraryObject) and name in value.attrs:
        return current(value.attrs[name])
    if handler := _find(PROPERTIES, value, name):
        return handler(site)
    if isinstance(value, Map) and name in value.items:
        return current(value.items[name])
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
