r"""A stored score that is older than a cell which it depends on.

## Why it matters

A notebook keeps each output until its cell runs again. If the data, the split or the fit ran
after the score did, the number on show may belong to code that is no longer there.

The rule compares execution counts. Cells that the score does not depend on, such as plots, may
have run in any order.

## Example

The fit ran fifth, after the score, which ran second.

```json title="train.ipynb"
{"nbformat": 4, "cells": [
  {"cell_type": "code", "execution_count": 5, "source": [
    "from sklearn import datasets, linear_model, model_selection\n",
    "X, y = datasets.load_diabetes(return_X_y=True)\n",
    "X1, X2, y1, y2 = model_selection.train_test_split(X, y, random_state=0)\n",
    "model = linear_model.Ridge(alpha=0.1).fit(X1, y1)"]},
  {"cell_type": "code", "execution_count": 2, "source": "print(model.score(X2, y2))",
   "outputs": [{"output_type": "stream", "text": "0.36"}]}]}
```

## Use instead

Restart the kernel and run all cells before saving.

```json title="train.ipynb"
{"nbformat": 4, "cells": [
  {"cell_type": "code", "execution_count": 1, "source": [
    "from sklearn import datasets, linear_model, model_selection\n",
    "X, y = datasets.load_diabetes(return_X_y=True)\n",
    "X1, X2, y1, y2 = model_selection.train_test_split(X, y, random_state=0)\n",
    "model = linear_model.Ridge(alpha=0.1).fit(X1, y1)"]},
  {"cell_type": "code", "execution_count": 2, "source": "print(model.score(X2, y2))",
   "outputs": [{"output_type": "stream", "text": "0.37"}]}]}
```
"""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from leakcheck.core.places import Place
from leakcheck.facts.findings import Finding, Severity, TraceStep
from leakcheck.facts.records import Model, Score, ShownOutput
from leakcheck.facts.traces import trace_of
from leakcheck.rulebook.context import Project
from leakcheck.rulebook.registry import rule


class _Stale(NamedTuple):
    output: ShownOutput
    score: Score
    model: Model
    rerun: Place
    rerun_count: int


@rule("stale-notebook", Severity.NOTE)
def check(project: Project) -> Iterator[Finding]:
    by_notebook: dict[Path, list[_Stale]] = defaultdict(list)
    for stale in _stale_outputs(project):
        by_notebook[stale.output.place.path].append(stale)
    for first, *others in by_notebook.values():
        cell = first.output.place.cell
        in_cell = (first.score.place.path, first.score.place.cell) == (
            first.output.place.path,
            cell,
        )
        cells = ", ".join(str(other.output.place.cell) for other in others)
        yield Finding(
            f"the score stored in cell {cell} is older than cell {first.rerun.cell},"
            " which it depends on",
            "restart the kernel, run all cells and save the notebook",
            first.score.place if in_cell else first.output.place,
            trace=trace_of(
                first.model, TraceStep(first.rerun, "this ran after the score"), score=first.score
            ),
            evidence=(
                f"cell {cell} has execution count {first.output.execution_count},"
                f" and cell {first.rerun.cell} above it has {first.rerun_count}",
                *([f"other cells with stale scores: {cells}"] if others else []),
            ),
        )


def _stale_outputs(project: Project) -> Iterator[_Stale]:
    """One for each cell that shows a score, with the latest run of the cells that it needs."""
    outputs = sorted(project.facts.outputs, key=lambda output: output.place.order)
    counts = {(each.place.path, each.place.cell): each.execution_count or 0 for each in outputs}
    models = {score: model for model in project.models for score in model.scores}
    for output in outputs:
        if not output.execution_count or not any(map(str.isdigit, output.text)):
            continue
        later = [
            _Stale(output, score, models[score], place, count)
            for score in output.scores
            if score in models and not score.watched
            for place in _needed(models[score], score)
            if place.path == output.place.path and (place.cell or 0) < (output.place.cell or 0)
            if (count := counts.get((place.path, place.cell), 0)) > output.execution_count
        ]
        if later:
            yield max(later, key=lambda stale: stale.rerun_count)


def _needed(model: Model, score: Score) -> list[Place]:
    columns = (*model.features.every, *score.features.every)
    # The trace to a held-out score shows the split, on which a training score depends too.
    steps = (*trace_of(model, score=score), *trace_of(model))
    scored = {other.place for other in model.scores}
    places = [step.place for step in steps if step.place not in scored]
    places += (step.place for column in columns for step in column.steps)
    return places + [column.made_at for column in columns if column.made_at]
