"""The scored model has seen rows that were meant to be held out.

## Why it matters

A model can recall the rows that it was trained on. Each of them among the held-out rows makes the
score a measure of memory, not of how the model will do on new rows.

The same goes for a text or a picture that training holds in another form: reformatted, edited, put
in a prompt, resized or mirrored. Those are sought in the tables, folders and data sets that the
code reads, and `leakcheck overlap TRAIN TEST` lists every pair. A likely paraphrase is a warning.

## Example

```python
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import train_test_split

visits = pd.read_csv("visits.csv")  # exported twice, so most rows are there twice
X, y = visits.drop(columns="ill"), visits["ill"]
X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=0)
print(RandomForestClassifier().fit(X_train, y_train).score(X_test, y_test))
```

## Use instead

```python
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import train_test_split

visits = pd.read_csv("visits.csv").drop_duplicates()
X, y = visits.drop(columns="ill"), visits["ill"]
X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=0)
print(RandomForestClassifier().fit(X_train, y_train).score(X_test, y_test))
```
"""

import re
from collections.abc import Iterator
from itertools import islice

from leakcheck.data.dataset import Holdout
from leakcheck.data.item_copies import ItemCopies
from leakcheck.data.scan.scan_records import Copies
from leakcheck.facts import algebra, holdout
from leakcheck.facts.findings import Finding, Severity, TraceStep
from leakcheck.facts.mentions import model_mention
from leakcheck.facts.recipes import name_of
from leakcheck.facts.records import Model, Score
from leakcheck.facts.rows import Resample, Rows, Side, Span, Where
from leakcheck.facts.traces import trace_of
from leakcheck.replay.corrections import Change, Correction, Fault, Plan
from leakcheck.replay.limits import Unmeasurable
from leakcheck.rulebook import overlaps
from leakcheck.rulebook.clean import clean_models, is_tested
from leakcheck.rulebook.context import Project
from leakcheck.rulebook.registry import Proposers, rule

_DOUBLED = 0.3  # of the rows; so many repeats come from stacking a table on itself


def _copies(finding: Finding) -> Copies | None:
    """What the data shows. A finding from the code alone has none."""
    cause = finding.cause
    copies = cause.comparison.copies if isinstance(cause, Holdout) else cause
    return copies if isinstance(copies, Copies) else None


def _copied_rows(finding: Finding) -> int:
    if isinstance(finding.cause, ItemCopies):
        return finding.cause.total
    return copies.total if (copies := _copies(finding)) else 0


def _correction(fault: Fault) -> Plan:
    if fault.score is None:
        raise Unmeasurable("the model is not scored")
    if isinstance(fault.finding.cause, ItemCopies):
        raise Unmeasurable("a replay does not take copies of texts or pictures away")
    if copies := _copies(fault.finding):
        pairs = [Correction(Change.EITHER_WAY, tuple(map(name_of, copies.swapped)))]
        distinct = Correction(Change.DISTINCT, tuple(copies.ignored))
        return frozenset([distinct, *(pairs if copies.swapped else ())])
    if algebra.disjoint(fault.model.rows, fault.score.rows):
        raise Unmeasurable("a replay starts each fit afresh, so it cannot repeat this overlap")
    return frozenset({Correction(Change.UNSEEN)})


def _has_no_mixed_score(model: Model) -> bool:
    others = (score.rows for score in model.scores if score not in model.held_out)
    is_apart = is_tested(model) and not any(_shared_bounds(model))
    return is_apart and all(algebra.covers(model.rows, rows) for rows in others)


def _explains_by_mirroring(finding: Finding, other: Finding) -> bool:
    """Mirrored pairs explain the rows that are stacked on, and the keys that recur in the split."""
    if not (isinstance(finding.cause, Copies) and finding.cause.swapped):
        return False
    if isinstance(other.cause, Resample):
        return other.rule == "resample-before-split" and other.cause.call.short_name == "concat"
    return other.rule == "group-overlap" and other.place == finding.place


def _fixes() -> Proposers:
    from leakcheck.fixes import split_options, training_sides

    return [
        training_sides.fit_model,
        training_sides.new_model_for_each_fold,
        split_options.deal_once,
        split_options.drop_duplicates,
    ]


@rule(
    "train-test-overlap",
    Severity.ERROR,
    helped_by_data=True,
    seeks_copies=True,
    gives_way_to=("resample-before-split",),
    explains=_explains_by_mirroring,
    correction=_correction,
    clean=clean_models(
        "The code keeps training and held-out rows apart", _has_no_mixed_score, observable=True
    ),
    extent=_copied_rows,
    fixes=_fixes,
)
def check(project: Project) -> Iterator[Finding]:
    tested = {holdout.kind_of(model) for model in project.models if _final_tests(model)}
    testing = {model.entry for model in project.models if model.held_out or model.reported}
    for model in project.models:
        yield from list(_in_code(model)) or [*_validated_on_training(model), *_retested(model)][:1]
        yield from islice(_shared_bounds(model), 1)
        if holdout.kind_of(model) not in tested:
            yield from _only_mixed_scores(model)
        if model.entry not in testing:
            yield from _stopped_on_training(model)
    yield from _in_data(project)


def _in_data(project: Project) -> Iterator[Finding]:
    """Where texts or pictures were compared too, one finding stands for both searches."""
    of_rows = [
        finding
        for dataset in project.datasets
        for finding in (*overlaps.shared_rows(dataset), *overlaps.split_duplicates(dataset))
    ]
    for found in project.item_copies:
        models = {model for model, _ in found.scored}
        same = [f for f in of_rows if f.place == found.place and models.issuperset(f.models)]
        by_chance = [finding for finding in same if _is_by_chance(finding, found)]
        of_rows, same = ([f for f in each if f not in by_chance] for each in (of_rows, same))
        # Replay can take equal rows away, so it is their finding that stays if they are all.
        if found.are_too_many and all(_copied_rows(f) < found.total for f in same):
            yield overlaps.copied_items(found)
        elif not found.is_cleaned:
            continue
        of_rows = [finding for finding in of_rows if finding not in same]
    yield from of_rows


def _is_by_chance(finding: Finding, found: ItemCopies) -> bool:
    """Stock phrases explain most of these equal rows, unless their keys are equal too."""
    copies = _copies(finding)
    if not copies or (copies.ignored and copies.identical):
        return False
    return copies.total < min(2 * found.tally.stock_phrases, _DOUBLED * copies.rows)


def _final_tests(model: Model) -> list[Score]:
    return [score for score in model.held_out if not score.watched]


def _in_code(model: Model) -> Iterator[Finding]:
    has_final_test = bool(_final_tests(model))
    for score in model.reported:
        is_seen = algebra.covers(model.rows, score.rows) or _is_start(score.rows, model)
        is_beside = has_final_test and not holdout.is_only_final_test(model, score)
        if is_beside and is_seen and not holdout.validates(model, score.rows):
            continue  # a training score beside a held-out one
        if not model.has_known_scores and algebra.same(model.rows, score.rows):
            continue  # or beside one that may be held out
        split = holdout.meant_apart(model, score.rows)
        if split and not any(holdout.oversampling(model, score.rows)):
            edit_at = None
            if any(side.split.folds and side.place == split for side in model.rows.events(Side)):
                how, advice = "in an earlier fold", "make a new model for each fold"
            elif algebra.covers(model.rows, score.rows):
                how, advice = "all of them", "fit it on the training side alone"
            else:
                how, advice = (
                    "some of them",
                    "take both sides from one split, with no row in common",
                )
                edit_at = model.rows.joined_at or split
            faults = [TraceStep(split, "these rows are meant to be held out")]
            if joined := model.rows.joined_at:
                faults.append(TraceStep(joined, "the training rows are put together here"))
            yield Finding(
                f"{model_mention(model)} is trained on its test rows: {how}",
                advice,
                model.place,
                trace_of(model, *faults, score=score),
                models=(model,),
                edit_at=edit_at,
            )
            return


def _shared_bounds(model: Model) -> Iterator[Finding]:
    """Both sides of a cut keep its bound. A year is many rows; a day may be one, or none."""
    ends = [w for w in model.rows.events(Where) if w.op == "<" and algebra.keeps_value(w)]
    for trial in holdout.trials(model) if ends else ():
        found = algebra.division(model.rows, trial.rows)
        start = found.event if found else None
        if not isinstance(start, Where) or start.op == "<" or not algebra.keeps_value(start):
            continue
        if any((end.subject, end.value) == (start.subject, start.value) for end in ends):
            is_year = re.fullmatch(r"(19|20)\d\d", str(start.value))
            yield Finding(
                f"{model_mention(model)} is trained on its test rows: those "
                + ("of the year at the cut" if is_year else "that lie on the cut, if any"),
                "leave the bound out of one side; a slice by labels keeps both of its ends",
                start.place,
                trace_of(
                    model, TraceStep(start.place, "both sides keep this bound"), score=trial.score
                ),
                models=(model,),
                severity=None if is_year else Severity.NOTE,
            )


def _validated_on_training(model: Model) -> Iterator[Finding]:
    """With no held-out score at all, here or out of sight, it is not a matter of overlap."""
    may_be_tested = model.held_out or (model.escaped and not model.has_known_scores)
    if may_be_tested and (choice := holdout.training_validation(model)):
        fault = TraceStep(choice.place, "scores of training rows choose the epoch")
        yield Finding(
            f"{model_mention(model)} is trained on its validation rows: all of them",
            "validate on rows that are kept from training",
            model.place,
            trace_of(model, fault, score=choice.by),
            models=(model,),
        )


def _stopped_on_training(model: Model) -> Iterator[Finding]:
    """Its script has no score but the one that stops it, on rows that were split off for that."""
    for choice in model.choices:
        if choice.what == "early stopping" and algebra.covers(model.rows, choice.rows):
            if split := holdout.meant_apart(model, choice.rows):
                yield Finding(
                    f"{model_mention(model)} is trained on its validation rows: all of them",
                    "fit it on the training side alone",
                    model.place,
                    trace_of(model, TraceStep(split, "these rows are meant to be held out")),
                    models=(model,),
                )
                return


def _retested(model: Model) -> Iterator[Finding]:
    """Held-out rows only watch the training, and the test that follows it is not on them."""
    if model.held_out and (score := holdout.training_retest(model)):
        fault = TraceStep(score.rows.sources[0].place, "the training rows are read again here")
        yield Finding(
            f"{model_mention(model)} is tested after training only on rows that it was trained on",
            "give the final evaluation rows that are kept from training",
            model.place,
            trace_of(model, fault, score=score),
            models=(model,),
        )


def _only_mixed_scores(model: Model) -> Iterator[Finding]:
    """Some rows are kept from the fit, yet no score is on those alone."""
    if not model.reported or not model.has_known_scores or model.statistical:
        return
    score = model.reported[0]
    only_watched = all(trial.score and trial.score.watched for trial in holdout.trials(model))
    if not only_watched or algebra.covers(model.rows, score.rows):
        return
    # A small sample for speed leaves the score nearly honest.
    is_sample = any(side.split.call.name == "sample" for side in model.rows.events(Side))
    if algebra.overlap(model.rows, score.rows) and not is_sample:
        yield Finding(
            f"{model_mention(model)} is scored on rows that include its training rows",
            "score only the rows that are held out of the fit",
            model.place,
            trace_of(model, score=score),
            models=(model,),
        )


def _is_start(rows: Rows, model: Model) -> bool:
    """Whether these are the first rows of the side that the model is trained on."""
    sides, spans = set(rows.events(Side)), list(rows.events(Span))
    is_same_side = bool(sides) and sides == set(model.rows.events(Side))
    return is_same_side and bool(spans) and spans[-1].start is None
