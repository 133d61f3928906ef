"""A row identifier, a saved index or an actor's key among the features.

## Why it matters

An identifier says nothing about a new row. Where the table was sorted or collected class by class,
it predicts the label anyway, and the score measures the file's order. The repeated key of a
patient, user or device lets a model recognise the actor and skip the task.

It is an error when the identifier predicts the label. Category codes, IDs that feed a recommender
and text that is vectorised are left alone.

## Example

```python
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import cross_val_score

loans = pd.read_csv("loans.csv")
X = loans.drop(columns="repaid")
print(cross_val_score(RandomForestClassifier(), X, loans["repaid"], scoring="f1"))
```

## Use instead

```python
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import cross_val_score

loans = pd.read_csv("loans.csv", index_col="loan_id")
X = loans.drop(columns="repaid")
print(cross_val_score(RandomForestClassifier(), X, loans["repaid"], scoring="f1"))
```
"""

from collections.abc import Iterator, Set

from leakcheck.data import shown_rows
from leakcheck.data.columns.column_names import says_id
from leakcheck.facts import algebra
from leakcheck.facts.findings import Chart, Finding, Severity
from leakcheck.facts.records import POSITION, StepKind
from leakcheck.facts.rows import Side
from leakcheck.replay.corrections import Change
from leakcheck.rulebook.clean import clean_tables
from leakcheck.rulebook.context import Project
from leakcheck.rulebook.reach import Reach, column_fixes, once_per_file, reaches
from leakcheck.rulebook.registry import rule

KEY_PREDICTS = 0.5  # of the label's variation


@rule(
    "id-feature",
    Severity.WARNING,
    needs_data=True,
    about_features=True,
    correction=Change.DROP_SOURCE,
    fixes=column_fixes,
    clean=clean_tables("No identifier is a feature", lambda table: bool(table.verdicts.columns)),
)
@once_per_file
def check(project: Project) -> Iterator[Finding]:
    for reach in reaches(project):
        model = reach.model
        if not (model and (model.family == "recommender" or model.inference)):
            columns = set(reach.columns) - _passing(reach, StepKind.VECTORISER)
            selected = _passing(reach, StepKind.SELECTOR)
            for finding in (_judged if reach.verdicts.rows else _from_notebook_outputs)(
                reach, columns
            ):
                # A selector keeps an identifier that predicts, and may well drop any other.
                if finding.severity is Severity.ERROR or selected.isdisjoint(finding.columns):
                    yield finding
            yield from _counters(reach)
            yield from _keys_of_groups(reach, columns - selected)


def _counters(reach: Reach) -> Iterator[Finding]:
    """In a series in time, a row's number is a trend, so the rows must be split at random."""
    for column in reach.features:
        if column.dtype == POSITION and column.name == "index" and (model := reach.model):
            splits = (algebra.division(model.rows, score.rows) for score in model.held_out)
            if column.made_at and any(split and split.random for split in splits):
                why = "`reset_index` adds it, unless it is given `drop=True`"
                yield _finding(reach, column.name, "rows", False, why)


def _keys_of_groups(reach: Reach, columns: Set[str | None]) -> Iterator[Finding]:
    """The code shows that a key names entities when it keeps each one on one side of a split."""
    judged = {each.column for each in reach.verdicts.entities}
    judged.update(each.column for each in reach.verdicts.identifiers)
    sides = reach.model.rows.events(Side) if reach.model and reach.verdicts.rows else ()
    for name in dict.fromkeys(side.split.group for side in sides):
        if name and name in columns and name not in judged and says_id(name):
            why = "the rows are split by it, so the held-out values are never seen in training"
            yield _finding(reach, name, "entities", False, why)


def _passing(reach: Reach, kind: StepKind) -> set[str | None]:
    """A pipeline does not say which columns a step takes, but no vectoriser takes numbers."""
    inner = reach.model.inner_steps if reach.model else ()
    return {
        column.origin
        for column in reach.features
        if any(step.kind is kind for step in (*column.steps, *inner))
        and not (kind is StepKind.VECTORISER and column.dtype == "int")
    }


def _judged(reach: Reach, columns: set[str]) -> Iterator[Finding]:
    identifiers = {found.column: found for found in reach.verdicts.identifiers}
    for name, found in identifiers.items():
        if name in columns:
            evidence = filter(None, (found.evidence, found.predicts))
            yield _finding(reach, name, "rows", bool(found.predicts), *evidence, chart=found.chart)
    for key in reach.verdicts.entities:
        is_actor = not (key.embedded or key.over_time or key.column in identifiers)
        if is_actor and key.column in columns:
            predicts = key.share >= KEY_PREDICTS
            yield _finding(reach, key.column, "entities", predicts, key.evidence, chart=key.chart)


def _from_notebook_outputs(reach: Reach, columns: set[str]) -> Iterator[Finding]:
    for name in reach.columns:
        if name in columns and (why := shown_rows.why_identifier(name, reach.shown.get(name, ()))):
            yield _finding(reach, name, "rows", False, why)
    for name, embedded, why in shown_rows.entities(reach.shown, reach.label):
        if name in columns:
            yield _finding(reach, name, "rows" if embedded else "entities", False, why)


def _finding(
    reach: Reach, name: str, what: str, predicts: bool, *evidence: str, chart: Chart | None = None
) -> Finding:
    outcome = f"predicts `{reach.label}`" if predicts else "is used as a feature"
    return reach.finding(
        f"`{name}` identifies {what}, and {outcome}",
        f"drop `{name}` from the features, or make it the index",
        [name],
        *evidence,
        chart=chart,
        severity=Severity.ERROR if predicts else Severity.WARNING,
    )
