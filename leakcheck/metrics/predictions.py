"""Evaluate a file of saved predictions."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple
from unicodedata import normalize

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from leakcheck.core import gate
from leakcheck.core.errors import InputError
from leakcheck.core.places import Place
from leakcheck.data.read.fragments import open_table
from leakcheck.data.views import TableRef
from leakcheck.metrics.array_metrics import Array, code_counts, extremes, tally
from leakcheck.metrics.claim_names import side_of, words_of
from leakcheck.metrics.counts import (
    MAX_SHOWN_CLASSES,
    Tally,
    evaluate_tallies,
    is_yes,
    usual_positive,
)
from leakcheck.metrics.evaluation import (
    CLASSIFICATION,
    OF_CLASSES,
    OF_SCORES,
    REGRESSION,
    Confusion,
    Evaluation,
    PredictionOptions,
)
from leakcheck.metrics.prediction_columns import Roles, find_roles

MAX_CLASSES = 100_000
LARGEST_NUMBER = 1e70  # the variance of squared errors must still be finite


class _Classes(NamedTuple):
    labels: list[str]
    truth: Array  # positions in `labels`
    predicted: Array | None

    @property
    def shown(self) -> list[str]:
        rows = code_counts(self.truth, len(self.labels))
        return gate.class_names(self.labels, rows.tolist())


def evaluate_predictions(
    path: Path, options: PredictionOptions, may_read: Callable[[Path], bool] = lambda path: True
) -> Evaluation:
    reader = open_table(TableRef(path), may_read)
    try:
        roles = find_roles(list(reader.schema.dtypes), options)
    except InputError as error:
        raise InputError(f"{path.name}: {error}") from error
    table = reader.read(roles.columns, filter(None, (roles.truth, roles.prediction)))
    try:
        return evaluate_table(Place(path), table, roles, options)
    except InputError as error:
        raise InputError(f"{path.name}: {error}") from error


def evaluate_table(
    place: Place, table: pa.Table, roles: Roles, options: PredictionOptions
) -> Evaluation:
    table, remarks = _labelled_rows(table, roles)
    if roles.side and pa.types.is_large_string(table[roles.side].type):
        values = pc.unique(table[roles.side]).drop_null().to_pylist()[:100]
        sides = {side: [v for v in values if side_of(v) == side] for side in map(side_of, values)}
        side = "test" if "test" in sides else "validation"
        if (held_out := sides.get(side)) and len(sides) > 1:
            rows = table.filter(pc.is_in(table[roles.side], pa.array(held_out)))
            evaluation = _evaluate(place, rows, roles, options)
            remark = f"only the rows that `{roles.side}` marks as {side} rows are scored"
            training = table.filter(pc.is_in(table[roles.side], pa.array(sides.get("train", [""]))))
            options = options._replace(task=evaluation.task)
            if evaluation.positive is not None and options.positive is None:
                classes = _classes(rows, roles._replace(prediction=None))
                options = options._replace(positive=classes.labels[_positive(classes, None) or 0])
            if pc.count_distinct(training[roles.truth]).as_py() > 1:
                scores = _evaluate(place, training, roles, options).metrics
                evaluation = replace(evaluation, training=scores)
            return replace(evaluation, remarks=(*remarks, remark, *evaluation.remarks))
    evaluation = _evaluate(place, table, roles, options)
    return replace(evaluation, remarks=(*remarks, *evaluation.remarks))


def _labelled_rows(table: pa.Table, roles: Roles) -> tuple[pa.Table, list[str]]:
    """A row with no truth cannot be scored. Leaving out one with no prediction would flatter."""
    if not len(table):
        raise InputError("it has no rows")
    unlabelled = pc.is_null(table[roles.truth], nan_is_null=True)
    for name in filter(None, (roles.prediction or roles.score, *roles.class_scores.values())):
        missing = pc.and_not(pc.is_null(table[name], nan_is_null=True), unlabelled)
        if count := pc.sum(missing).as_py():
            first = pc.index(missing, True).as_py() + 1
            raise InputError(
                f"`{name}` is missing in {count:,} of {len(table):,} rows, first in row {first:,};"
                " fill those rows or remove them"
            )
    count = pc.sum(unlabelled).as_py()
    if count == len(table):
        raise InputError(f"`{roles.truth}` is missing in every row")
    if not count:
        return table, []
    remark = f"`{roles.truth}` is missing in {count:,} of {len(table):,} rows, which are left out"
    return table.filter(pc.invert(unlabelled)), [remark]


def _evaluate(
    place: Place, table: pa.Table, roles: Roles, options: PredictionOptions
) -> Evaluation:
    truth = table[roles.truth]
    distinct = len(pc.unique(truth[:100_000]))
    if distinct == 1 and (distinct := len(pc.unique(truth))) == 1:
        what = "value" if options.task == REGRESSION else "class"
        raise InputError(f"`{roles.truth}` holds one {what} only, so no score can be judged")
    if roles.prediction and distinct == 2 and options.task != REGRESSION:
        given = table[roles.prediction]
        if _is_fractional(given) and not _is_fractional(truth) and _are_probabilities(given):
            roles = roles._replace(prediction=None, score=roles.score or roles.prediction)
    if (options.task or _task(table, roles, distinct)) == CLASSIFICATION:
        return _evaluate_classes(place, table, roles, options)
    if options.positive is not None or options.threshold is not None:
        raise InputError("these are scored as a regression: pass --task classification")
    name = roles.prediction or roles.score
    if name is None:
        raise InputError("a regression needs a column of predictions: pass --prediction")
    from leakcheck.metrics.figures import evaluate_numbers

    return evaluate_numbers(place, _numbers(table, roles.truth), _numbers(table, name))


def _is_numeric(column: pa.ChunkedArray) -> bool:
    return bool(pa.types.is_integer(column.type) or pa.types.is_floating(column.type))


def _is_fractional(column: pa.ChunkedArray) -> bool:
    if not pa.types.is_floating(column.type):
        return False
    return bool(pc.any(pc.not_equal(pc.floor(column), column)).as_py())


def _are_probabilities(column: pa.ChunkedArray) -> bool:
    return bool(pc.min(column).as_py() >= 0 and pc.max(column).as_py() <= 1)


def _task(table: pa.Table, roles: Roles, distinct: int) -> str:
    truth = table[roles.truth]
    if roles.prediction is None:
        return CLASSIFICATION
    given = table[roles.prediction]
    if _is_fractional(truth) or (_is_numeric(truth) and _is_fractional(given)):
        return REGRESSION
    if distinct <= max(2, min(len(truth), 100_000) / 2):
        return CLASSIFICATION
    return REGRESSION if _is_numeric(truth) or _is_numeric(given) else CLASSIFICATION


def _numbers(table: pa.Table, name: str) -> Array:
    try:
        values: Array = table[name].cast(pa.float64(), safe=False).to_numpy()
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
        raise InputError(f"`{name}` holds values that are not numbers") from error
    if (unfit := np.flatnonzero(~((values > -LARGEST_NUMBER) & (values < LARGEST_NUMBER)))).size:
        raise InputError(
            f"`{name}` is missing or infinite in {unfit.size:,} rows, first in row {unfit[0] + 1:,}"
        )
    return values


def _label(value: object) -> str:
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


def _key(label: str) -> tuple[int, float, str]:
    """Equal for two spellings of a class, such as `1`, `1.0` and `True`; numbers sort first."""
    spelt = {"true": "1", "false": "0"}.get(label.lower(), label)
    digits = spelt.removeprefix("-").replace(".", "", 1)
    is_number = digits.isascii() and digits.isdigit() and len(digits) < 16
    return (0, float(spelt), "") if is_number else (1, 0, normalize("NFKC", label).casefold())


def _classes(table: pa.Table, roles: Roles) -> _Classes:
    names = [roles.truth, *([roles.prediction] if roles.prediction else [])]
    distinct = [table[name].unique() for name in names]
    for name, values in zip(names, distinct, strict=True):
        if len(values) > MAX_CLASSES:
            raise InputError(f"`{name}` has {len(values):,} classes, too many to score")
    spellings = [list(map(_label, values.to_pylist())) for values in distinct]
    # Spellings that the truth itself tells apart, such as `a` and `A`, are different classes.
    is_loose = len(set(map(_key, spellings[0]))) == len(spellings[0])
    keys = [[(_key(label), "" if is_loose else label) for label in ours] for ours in spellings]
    if len(keys) == 2 and not set(keys[0]) & set(keys[1]):
        raise InputError(f"`{names[0]}` and `{names[1]}` have no class in common; code them alike")
    labels = dict(zip(keys[-1], spellings[-1], strict=True))
    labels |= dict(zip(keys[0], spellings[0], strict=True))
    position = {key: index for index, key in enumerate(sorted(labels))}
    smallest = np.min_scalar_type(len(position))
    codes = [
        np.array([position[key] for key in ours], smallest)[pc.index_in(table[name], values)]
        for ours, name, values in zip(keys, names, distinct, strict=True)
    ]
    return _Classes([labels[key] for key in position], codes[0], codes[1] if codes[1:] else None)


def _positive(classes: _Classes, wanted: str | None) -> int | None:
    labels = classes.labels
    if wanted is None:
        if len(labels) != 2:
            return None
        rows = code_counts(classes.truth, 2).tolist()
        return usual_positive([Tally(name, n, 0, 0) for name, n in zip(labels, rows, strict=True)])
    alike = [index for index, label in enumerate(labels) if _key(label) == _key(wanted)]
    if not alike or not np.any(classes.truth == alike[0]):
        listed = ", ".join(f"`{label}`" for label in classes.shown[:10])
        raise InputError(f"no row has the positive class `{wanted}`; the classes include {listed}")
    return labels.index(wanted) if wanted in labels else alike[0]


def _evaluate_classes(
    place: Place, table: pa.Table, roles: Roles, options: PredictionOptions
) -> Evaluation:
    classes = _classes(table, roles)
    positive = _positive(classes, options.positive)
    columns = [roles.class_scores.get(words_of(label)) for label in classes.labels]
    if len(classes.labels) == 2 and positive is not None:
        if name := roles.score or columns[positive]:
            return _evaluate_binary(place, table, name, classes, positive, options)
    elif options.score is not None:
        raise InputError(f"--score needs two classes, but there are {len(classes.labels):,}")
    if options.threshold is not None:
        raise InputError("--threshold needs two classes and a column of scores: pass --score")
    if not all(columns):
        if classes.predicted is None:
            raise InputError("the scores do not cover every class: pass --prediction")
        return _tallied(place, classes, classes.predicted, positive)
    from leakcheck.metrics.figures import with_class_scores

    scores = np.column_stack([_numbers(table, str(name)) for name in columns])
    predicted = scores.argmax(axis=1) if classes.predicted is None else classes.predicted
    evaluation = _tallied(place, classes, predicted, positive)
    if classes.predicted is None:
        remark = "each row is predicted as the class with the highest score"
        evaluation = replace(evaluation, has_predictions=False, remarks=(remark,))
    if scores.min() < 0 or not np.allclose(scores.sum(axis=1), 1, atol=0.05):
        return evaluation
    return with_class_scores(evaluation, classes.truth, scores)


def _evaluate_binary(
    place: Place,
    table: pa.Table,
    name: str,
    classes: _Classes,
    positive: int,
    options: PredictionOptions,
) -> Evaluation:
    from leakcheck.metrics.figures import cut_between, with_scores

    predicted = classes.predicted
    is_asked_for = options.score is not None or options.threshold is not None
    is_usable = _is_numeric(table[name]) and not table[name].null_count
    if predicted is not None and not is_asked_for and not is_usable:
        remark = f"`{name}` is left out: not all of it is numbers"
        evaluation = _tallied(place, classes, predicted, positive)
        return replace(evaluation, remarks=(remark,), lacking=dict.fromkeys(OF_SCORES, remark))
    label = classes.labels[positive]
    is_named = is_yes(label) or f" {words_of(label)} " in f" {words_of(name)} "
    is_guess = options.positive is None and not is_named
    scores, remarks = _oriented(_numbers(table, name), name, classes, positive, is_guess)
    cut = options.threshold
    if cut is not None:
        remarks.append(f"`{classes.shown[positive]}` is predicted from a score of {cut:g}")
    elif predicted is None:
        cut = 0.5 if scores.min() >= 0 and scores.max() <= 1 else 0.0
    if predicted is None or cut is not None:
        predicted = ((scores >= (cut or 0)) == bool(positive)).astype(np.uint8)
    evaluation = replace(_tallied(place, classes, predicted, positive), remarks=(*remarks,))
    if cut is not None and options.threshold is None:
        evaluation = _uncut(evaluation, cut)
    else:
        flagged = predicted == positive
        cut = cut_between(*extremes(flagged, scores)) if cut is None else cut
        evaluation = replace(evaluation, threshold=cut)
    return with_scores(evaluation, classes.truth == positive, scores)


def _uncut(evaluation: Evaluation, cut: float) -> Evaluation:
    """Nobody chose the usual cut. Its figures may bear a claim out, and do nothing else."""
    at = f"at a threshold of {cut:g}"
    cause = "no predicted classes are saved, and no threshold is set"
    alternatives = {name: {at: value} for name, value in evaluation.metrics.items()}
    for name, others in evaluation.alternatives.items():
        alternatives.setdefault(name, {}).update({f"{how} {at}": v for how, v in others.items()})
    return replace(
        evaluation,
        metrics={},
        intervals={},
        baseline={},
        confusion=None,
        classes=(),
        alternatives=alternatives,
        has_predictions=False,
        lacking=dict.fromkeys(OF_CLASSES, cause),
        remarks=(*evaluation.remarks, f"{cause}: set `threshold` for accuracy, F1 and the like"),
    )


def _oriented(
    scores: Array, name: str, classes: _Classes, positive: int, is_guess: bool
) -> tuple[Array, list[str]]:
    """The scores of the positive class. The predictions show which class the column is about.

    Without them the truth shows it, if nothing names the positive class: it `is_guess`.
    """
    are_shares = scores.min() >= 0 and scores.max() <= 1

    def turned() -> tuple[Array, list[str]]:
        remark = f"`{name}` is read as the score of `{classes.shown[1 - positive]}`"
        return (1 - scores if are_shares else -scores), [remark]

    if classes.predicted is None:
        is_reversed = is_guess and scores[classes.truth == positive].mean() < scores.mean()
        return turned() if is_reversed else (scores, [])
    flagged = classes.predicted == positive
    if flagged.all() or not flagged.any():
        return scores, []
    no, yes = extremes(flagged, scores)
    if yes.max() <= no.min() and yes.min() < no.max():
        return turned()
    if are_shares and scores.min() >= 0.5 and yes.min() < no.max():
        remark = f"`{name}` is read as the probability of each row's predicted class"
        return np.where(flagged, scores, 1 - scores), [remark]
    return scores, []


def _tallied(place: Place, classes: _Classes, predicted: Array, positive: int | None) -> Evaluation:
    size = len(classes.labels)
    tallies = tally(classes.truth, predicted, classes.labels)
    confusion = None
    if size <= MAX_SHOWN_CLASSES:
        cells = code_counts(classes.truth.astype(np.int16) * size + predicted, size * size)
        rows = tuple(map(tuple, cells.reshape(size, size).tolist()))
        confusion = Confusion(tuple(classes.labels), rows)
    evaluation = evaluate_tallies(place, "predictions", tallies, confusion, positive)
    if size > max(MAX_SHOWN_CLASSES, len(predicted) / 2):
        evaluation = replace(evaluation, classes=())  # too rare to tell anything
    if strays := sum(each.predicted for each in tallies if not each.rows):
        remark = f"{strays:,} of the predictions name a class that the truth never has"
        evaluation = replace(evaluation, remarks=(remark,))
    return evaluation
