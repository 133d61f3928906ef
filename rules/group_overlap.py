"""One patient, user or device has rows on both sides of a split, and the label goes with it.

## Why it matters

Given five recordings of a patient and tested on a sixth, a model only has to recognise the voice.
The score then says nothing about new patients. The entity's column need not be a feature: it is
found in the data, also as the prefix of a name such as `S01_take3`, or it is declared as `group`.

Splits by group, by time or by a condition are left alone, as are recommenders and forecasts for
entities that are followed over the same dates. A declared `group` must not be on both sides of
any split.

The code alone shows it where a loop makes several items from each volume, sound or image, such as
slices, clips or augmented variants, or makes pairs of items, and these are then split at random.

## Example

```python
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import KFold, cross_val_score

takes = pd.read_csv("takes.csv")
X, y = takes[["pitch", "jitter"]], takes["ill"]
folds = KFold(5, shuffle=True, random_state=0)
print(cross_val_score(RandomForestClassifier(), X, y, cv=folds, scoring="f1"))
```

## Use instead

```python
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import GroupKFold, cross_val_score

takes = pd.read_csv("takes.csv")
X, y, patients = takes[["pitch", "jitter"]], takes["ill"], takes["patient"]
folds = GroupKFold(5)
print(cross_val_score(RandomForestClassifier(), X, y, groups=patients, cv=folds, scoring="f1"))
```
"""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from leakcheck.core.places import Place
from leakcheck.data import shown_rows
from leakcheck.data.columns.column_verdicts import Kind
from leakcheck.data.dataset import Dataset
from leakcheck.facts import algebra, holdout
from leakcheck.facts.findings import Chart, Finding, Severity, TraceStep
from leakcheck.facts.records import Model
from leakcheck.facts.rows import Reorder, Side
from leakcheck.facts.traces import trace_of
from leakcheck.replay.corrections import Change, Fault, Plan, plan_for
from leakcheck.replay.limits import Unmeasurable
from leakcheck.rulebook.context import Project
from leakcheck.rulebook.reach import Reach, reaches
from leakcheck.rulebook.registry import Proposers, rule

SHARED_ROWS = 0.1  # of the held-out rows; a cut by position parts an entity or two
FIXED_LABEL = 0.9
_KIN = {
    "parts": ("items that are made from one file", "files"),
    "pairs": ("pairs that share a member", "members"),
}
_DECLARED = "it is declared as the `group`"


class Key(NamedTuple):
    column: str
    embedded: bool
    evidence: str
    chart: Chart | None = None
    scattered: bool = False


def _correction(fault: Fault) -> Plan:
    if not fault.finding.columns:
        raise Unmeasurable("its items come from files that a replay does not read")
    return plan_for(Change.BY_GROUP, fault)


def _fixes() -> Proposers:
    from leakcheck.fixes import split_options

    return [split_options.by_group]


@rule(
    "group-overlap",
    Severity.WARNING,
    needs_data=True,
    stage="split",
    correction=_correction,
    fixes=_fixes,
)
def check(project: Project) -> Iterator[Finding]:
    for reach in reaches(project):
        model = reach.model
        if not model or (reach.dataset and reach.dataset.is_copied_after_split(model)):
            continue  # its sides are compared below
        if model.family != "recommender" and (key := next(_keys(reach), None)):
            yield from _ungrouped_splits(model, key, reach)
    for dataset in project.datasets:
        yield from _given_splits(dataset)
    for model in project.models:
        yield from islice(_kindred_items(model), 1)


def _kindred_items(model: Model) -> Iterator[Finding]:
    for trial in holdout.trials(model):
        for made, split in holdout.kin_on_both_sides(model, trial.rows):
            items, whole = _KIN[made.kin]
            faults = (
                TraceStep(made.place, f"{items} are gathered here"),
                TraceStep(split, "and dealt to the sides one by one"),
            )
            yield Finding(
                f"{items} are on both sides of the split",
                f"split the {whole} first, and make the {made.kin} of each side from its own",
                split,
                trace_of(model, *faults, score=trial.score),
                models=(model,),
                cause=made,
            )


def _keys(reach: Reach) -> Iterator[Key]:
    for entity in reach.verdicts.entities:
        if entity.declared or not entity.over_time:
            yield Key(
                entity.column, entity.embedded, entity.evidence, entity.chart, entity.scattered
            )
    joins = reach.dataset.joins.get(reach.model) if reach.dataset and reach.model else None
    if joins and (repeats := joins.repeats):
        evidence = f"a join on it makes {repeats.rows:,} rows of {repeats.labelled:,} labelled ones"
        yield Key(repeats.key, False, evidence)
    if reach.dataset and (group := reach.dataset.group):
        summary = reach.summaries.get(group)
        if not summary or summary.repeats:
            yield Key(group, False, _DECLARED)
    yield from (Key(*found) for found in shown_rows.entities(reach.shown, reach.label))


def _ungrouped_splits(model: Model, key: Key, reach: Reach) -> Iterator[Finding]:
    if any(c.name == "drop_duplicates" and c.columns == (key.column,) for c in model.rows.cleaning):
        return
    for score in model.reported:
        division = algebra.division(model.rows, score.rows)
        if division and _parts_entities(division, key, reach):
            step = TraceStep(division.place, f"rows are split whatever their `{key.column}`")
            trace = trace_of(model, step, score=score)
            yield _finding(key, division.place, trace, (model,), *reach.sampling)
            return


def _parts_entities(division: algebra.Division, key: Key, reach: Reach) -> bool:
    if division.random or not isinstance(division.event, Side):
        return division.random
    split = division.event.split
    if split.grouped:  # by something finer, such as a patient's visits
        unit, entity = (reach.summaries.get(name or "") for name in (split.group, key.column))
        return bool(unit and entity and not key.embedded and unit.distinct > 1.5 * entity.distinct)
    in_file_order = not any(isinstance(event, Reorder) for event in division.before)
    is_folds = split.folds and split.call.short_name != "TimeSeriesSplit"
    return is_folds and in_file_order and key.scattered


def _given_splits(dataset: Dataset) -> Iterator[Finding]:
    """Separate files, or a column that names the sides. With dates, they may well be a forecast."""
    is_dated = any(column.kind is Kind.DATE for column in dataset.verdicts.columns)
    for held in dataset.holdouts:
        models = tuple(dict.fromkeys(m for m, _ in held.scored if m.family != "recommender"))
        if held.scored and not models:
            continue
        divided = any(algebra.division(model.rows, score.rows) for model, score in held.scored)
        known = held.comparison.known_entities
        keys = [
            Key(entity.column, entity.embedded, entity.evidence, entity.chart)
            for entity in dataset.verdicts.entities
            if known.get(entity.column, 0) >= SHARED_ROWS
            if entity.declared
            or entity.share >= FIXED_LABEL
            or not (is_dated or divided or entity.over_time)
        ]
        tolerated = SHARED_ROWS if held.pairing.stretches else 0
        if dataset.group and known.get(dataset.group, 0) > tolerated:
            keys.append(Key(dataset.group, False, _DECLARED))
        for key in keys[:1]:
            share = f"{known[key.column]:.0%}" if known[key.column] >= 0.01 else "under 1%"
            trace = dataset.holdout_trace(held, "the held-out rows")
            seen = f"{share} of the held-out rows have a `{key.column}` seen in training"
            yield _finding(key, held.place, trace, models, seen)


def _finding(
    key: Key, place: Place, trace: tuple[TraceStep, ...], models: tuple[Model, ...], *more: str
) -> Finding:
    unit = f"prefix of `{key.column}`" if key.embedded else f"`{key.column}`"
    return Finding(
        f"rows with the same {unit} are on both sides of the split",
        f"keep each {unit} on one side, with `GroupShuffleSplit` or `StratifiedGroupKFold`",
        place,
        trace,
        (key.column,),
        (key.evidence, *more),
        key.chart,
        models,
        cause=None if key.embedded else key.column,  # a prefix is no column to split by
    )
