"""Rebuild the user's estimators and transformers from their calls, within the allow-list."""

from __future__ import annotations

import importlib
import inspect
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain, islice, product, repeat
from typing import Any

from leakcheck.facts.terms import Call, Reference
from leakcheck.replay import allowed

MAX_CANDIDATES = 24
MAX_LAYERS = 4
MAX_SVM_ROUNDS = 100_000
_SEARCHES = ("GridSearchCV", "RandomizedSearchCV", "HalvingGridSearchCV", "BayesSearchCV")
_BOOSTERS = ("xgboost", "lightgbm", "catboost")
_BOOSTER_PARAMETERS = {
    "n_estimators": "max_iter",
    "iterations": "max_iter",
    "learning_rate": "learning_rate",
    "max_depth": "max_depth",
    "num_leaves": "max_leaf_nodes",
}
_SCORINGS = frozenset(
    [
        "accuracy",
        "average_precision",
        "balanced_accuracy",
        "f1",
        "f1_macro",
        "f1_weighted",
        "neg_log_loss",
        "neg_mean_absolute_error",
        "neg_mean_squared_error",
        "neg_root_mean_squared_error",
        "precision",
        "r2",
        "recall",
        "roc_auc",
    ]
)


class Unbuildable(Exception):
    """A call or an argument is not on the allow-list, or the code does not reveal it."""


def argument(call: Call, position: int, name: str, default: Any = None) -> Any:
    return call.args[position] if len(call.args) > position else call.kwargs.get(name, default)


class Builder:
    """`written` names the columns as the code has them; `text` says of those left which are text.

    `notes` gathers where the result differs from the code.
    """

    def __init__(
        self,
        notes: dict[str, None],
        classifies: bool,
        written: Sequence[str] = (),
        text: dict[str, bool] | None = None,
        searches: bool = True,
    ) -> None:
        self.notes, self.classifies, self.searches = notes, classifies, searches
        self.written, self.text = written, text or {}
        self.samplers: list[Call] = []  # taken out of an imbalanced-learn pipeline
        self._built = 0

    def model(self, call: Any, family: str | None = None) -> Any:
        """The user's predictor, or a reference model in its place."""
        try:
            return self.build(call, family, is_model=True)
        except Unbuildable:
            return self.reference(call, family)

    def reference(self, call: Any, family: str | None) -> Any:
        kind = "Classifier" if self.classifies else "Regressor"
        title, stand_in = "gradient-boosted trees", Call(f"sklearn.HistGradientBoosting{kind}")
        if family == "linear" or getattr(call, "name", "").startswith("statsmodels"):
            name = "LogisticRegression" if self.classifies else "Ridge"
            title, stand_in = "a linear model", Call(f"sklearn.{name}", (), {"max_iter": 300})
        elif isinstance(call, Call) and call.name.startswith(_BOOSTERS):
            is_xgboost = call.name.startswith("xgboost")
            settings = {"learning_rate": 0.3, "max_depth": 6, "min_samples_leaf": 3}
            settings = settings if is_xgboost else {}
            for theirs, ours in _BOOSTER_PARAMETERS.items():
                if isinstance(value := call.kwargs.get(theirs), int | float) and value > 0:
                    settings[ours] = value
            stand_in = stand_in._replace(kwargs={**settings, "early_stopping": False})
        known = isinstance(call, Call) and call.short_name.isidentifier() and call.short_name
        self._note(f"a reference model ({title}) stands in" + (f" for `{known}`" if known else ""))
        self._built = 0
        return self.build(stand_in)

    def build(self, call: Any, family: str | None = None, is_model: bool = False) -> Any:
        self._built += 1
        if not isinstance(call, Call) or self._built > allowed.MAX_MEMBERS:
            raise Unbuildable
        name = allowed.SYNONYMS.get(call.short_name, call.short_name)
        if not call.name.startswith(("sklearn.", "imblearn.pipeline.", "skopt.")):
            raise Unbuildable
        if name in _SEARCHES:
            return self._search(call, family)
        if name in ("Pipeline", "make_pipeline"):
            return self._pipeline(call, family, is_model)
        if name in ("ColumnTransformer", "make_column_transformer"):
            return self._by_column(call)
        if name == "make_union":
            members = [(str(index), member) for index, member in enumerate(call.args)]
            return self.build(Call("sklearn.FeatureUnion", (members,)))
        if name not in allowed.MODULES or not name[0].isupper():
            raise Unbuildable
        return self._plain(_imported(name), call)

    def _plain(self, cls: Any, call: Call) -> Any:
        accepted = inspect.signature(cls).parameters
        positional = call.args if call.short_name[0].isupper() else ()
        given = {**dict(zip(accepted, positional, strict=False)), **call.kwargs}
        if "base_estimator" in given:
            given["estimator"] = given.pop("base_estimator")
        settings = {}
        for key, value in given.items():
            if key in ("estimators", "transformer_list"):
                settings[key] = [(f"m{i}", self.build(m)) for i, (_, m) in enumerate(_pairs(value))]
            elif key in ("estimator", "final_estimator") and value is not None:
                settings[key] = self.model(value)
            elif key not in allowed.HARMLESS:
                try:
                    settings[key] = self._setting(key, value, call.short_name, accepted)
                except Unbuildable:
                    if key not in ("random_state", "missing_values"):  # unknown means NaN
                        self._note(f"`{key}` of `{call.short_name}` keeps its default")
        try:
            return cls(**_guarded(cls.__name__, settings, accepted))
        except TypeError as error:
            raise Unbuildable from error

    def _setting(self, key: str, value: Any, owner: str, accepted: Any) -> Any:
        if key not in accepted:
            raise Unbuildable
        if key in allowed.CAPS:
            capped = _capped(key, value)
            if capped != (tuple(value) if isinstance(value, list) else value):
                self._note(f"`{key}` of `{owner}` is set to {capped}")
            return capped
        if key not in allowed.PARAMETERS:
            raise Unbuildable
        if key == "score_func":
            name = value.name.rpartition(".")[2] if isinstance(value, Reference) else ""
            if name not in allowed.MODULES or not name.islower():
                raise Unbuildable
            return partial(_imported(name), random_state=0) if "mutual" in name else _imported(name)
        if key == "penalty" and value == "none":
            return None
        if key in ("max_samples", "alphas") and isinstance(value, int | float) and value > 1:
            raise Unbuildable  # as counts, these are sizes
        return _constant(value)

    def _pipeline(self, call: Call, family: str | None, is_model: bool) -> Any:
        if call.short_name == "Pipeline":
            members = _pairs(argument(call, 0, "steps"))
        else:
            members = [(m.short_name.lower() if isinstance(m, Call) else "", m) for m in call.args]
        steps: list[tuple[str, Any]] = []
        for index, (name, member) in enumerate(members):
            name = name if name and name not in dict(steps) else f"step{index}"
            if is_model and index == len(members) - 1:
                steps.append((name, self.model(member, family)))
            elif isinstance(member, Call) and member.name.startswith("imblearn."):
                self.samplers.append(member)
            else:
                steps.append((name, self._transformer(member)))
        if not steps:
            raise Unbuildable
        return _imported("Pipeline")(steps)

    def _transformer(self, member: Any) -> Any:
        if member is None or member in ("passthrough", "drop"):
            return member or "passthrough"
        try:
            return self.build(member)
        except Unbuildable:
            name = f"`{member.short_name}`" if isinstance(member, Call) else "an unknown step"
            self._note(f"{name} is left out of the pipeline")
            return "passthrough"

    def _by_column(self, call: Call) -> Any:
        is_made = call.short_name == "make_column_transformer"
        entries = call.args if is_made else argument(call, 0, "transformers")
        size = 2 if is_made else 3
        if not _are_tuples(entries, size):
            raise Unbuildable
        transformers = []
        # The traced features are the transformer's output, so they come in the order listed here.
        written = iter(self.written)
        for index, entry in enumerate(entries):
            name = entry[0] if isinstance(entry[0], str) and not is_made else f"t{index}"
            if entry[-2] != "drop" and (columns := self._columns(entry[-1], entry[-2], written)):
                transformers.append((name, self._transformer(entry[-2]), columns))
        remainder = self._transformer(call.kwargs.get("remainder", "drop"))
        return _imported("ColumnTransformer")(transformers, remainder=remainder)

    def _columns(self, chosen: Any, transformer: Any, written: Iterator[str]) -> list[str] | str:
        if isinstance(chosen, str):
            next(written, None)
            return chosen if chosen in self.text else []
        if isinstance(chosen, list | tuple) and all(isinstance(c, str | int) for c in chosen):
            pairs = zip(chosen, chain(written, repeat("")), strict=False)
            names = [given if isinstance(given, str) else traced for given, traced in pairs]
            return [name for name in names if name in self.text]
        wants_text = "Encoder" in repr(transformer)
        return [name for name, is_text in self.text.items() if is_text == wants_text]

    def _search(self, call: Call, family: str | None) -> Any:
        from sklearn.model_selection import GridSearchCV

        base = self.model(argument(call, 0, "estimator"), family)
        grid = argument(call, 1, "param_grid", call.kwargs.get("param_distributions"))
        try:
            candidates = self._candidates(grid, base) if self.searches else []
        except Unbuildable:
            candidates = []
        if not candidates:
            self._note(f"`{call.short_name}` is left out: the model keeps its starting parameters")
            return base
        scoring, folds = call.kwargs.get("scoring"), call.kwargs.get("cv")
        return GridSearchCV(
            base,
            candidates,
            scoring=scoring if isinstance(scoring, str) and scoring in _SCORINGS else None,
            cv=min(folds, 5) if isinstance(folds, int) else 5,
        )

    def _candidates(self, grids: Any, base: Any) -> list[dict[str, list[Any]]]:
        candidates = []
        known = base.get_params()
        for grid in grids if isinstance(grids, list) else [grids]:
            if not isinstance(grid, dict) or not all(key in known for key in grid):
                raise Unbuildable
            if not all(isinstance(values, list | tuple) for values in grid.values()):
                raise Unbuildable
            for values in islice(product(*grid.values()), MAX_CANDIDATES + 1):
                candidate = {}
                for key, value in zip(grid, values, strict=True):
                    own = key.rpartition("__")[2]
                    if own in ("estimator", "final_estimator", "degree"):
                        raise Unbuildable
                    candidate[key] = [self._setting(own, value, "the search", {own})]
                candidates.append(candidate)
        if len(candidates) > MAX_CANDIDATES:
            raise Unbuildable
        return candidates

    def _note(self, note: str) -> None:
        self.notes[note] = None


def _imported(name: str) -> Any:
    return getattr(importlib.import_module(allowed.MODULES[name]), name)


def _are_tuples(entries: Any, size: int) -> bool:
    return type(entries) in (list, tuple) and all(
        type(entry) in (list, tuple) and len(entry) == size for entry in entries
    )


def _pairs(entries: Any) -> list[tuple[str, Any]]:
    if not _are_tuples(entries, 2):
        raise Unbuildable
    return [(name if isinstance(name, str) else "", member) for name, member in entries]


def _constant(value: Any) -> Any:
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if type(value) in (list, tuple) and len(value) <= 1000:
        return type(value)(map(_constant, value))
    if isinstance(value, dict):
        return {_constant(key): _constant(item) for key, item in value.items()}
    raise Unbuildable


def _capped(key: str, value: Any) -> Any:
    cap = allowed.CAPS[key]
    if key in ("hidden_layer_sizes", "ngram_range"):
        sizes = value if type(value) in (list, tuple) else [value]
        if not all(isinstance(size, int) for size in sizes):
            raise Unbuildable
        return tuple(min(size, cap) for size in sizes[:MAX_LAYERS])
    if value is None and key not in ("n_estimators", "degree"):
        return None
    if isinstance(value, int | float):
        return min(value, cap) if value > 1 and value != int(min(value, cap)) else value
    raise Unbuildable


def _guarded(name: str, settings: dict[str, Any], accepted: Any) -> dict[str, Any]:
    """Seeds everything, and bounds what is unbounded by default."""
    if "random_state" in accepted and not isinstance(settings.get("random_state"), int):
        settings["random_state"] = 0
    if name.endswith(("SVC", "SVR")) and not name.startswith("Linear"):
        settings["max_iter"] = MAX_SVM_ROUNDS
    elif name == "OneHotEncoder":
        settings["handle_unknown"] = "ignore"
        settings["max_categories"] = settings.get("max_categories") or 500
        settings["sparse_output"] = False
    elif name == "OrdinalEncoder":
        settings |= {"handle_unknown": "use_encoded_value", "unknown_value": -1}
    elif name.endswith("Vectorizer"):
        words = settings.get("max_features")
        settings["max_features"] = min(
            words if isinstance(words, int) else 10**9, allowed.MAX_WORDS
        )
    return settings
