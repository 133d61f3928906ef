"""Unordered codes feed a linear or distance model, or a regressor predicts class codes.

## Why it matters

With cities coded 1, 2 and 3, a linear model must put the second city halfway between the others,
and a nearest-neighbour model thinks the first closer to the second than to the third. Trees can cut
the codes apart, and get no note.

A column counts as unordered when its name says so, as `city` and `colour` do, or when the code
numbers its text values in alphabetical order. Codes that are written out, as in
`.map({"Leeds": 1, "York": 2, "Hull": 3})`, need no table.

## Example

```python
import pandas as pd
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import cross_val_score

flats = pd.read_csv("flats.csv")
print(cross_val_score(LinearRegression(), flats[["city", "rooms"]], flats["rent"]))
```

## Use instead

```python
import pandas as pd
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import cross_val_score

flats = pd.read_csv("flats.csv")
X = pd.get_dummies(flats[["city", "rooms"]], columns=["city"])
print(cross_val_score(LinearRegression(), X, flats["rent"]))
```
"""

from collections.abc import Iterator

from leakcheck.data.columns import column_names
from leakcheck.data.columns.column_verdicts import Kind
from leakcheck.facts.findings import Finding, Severity, listed
from leakcheck.facts.records import Column, Model, StepKind
from leakcheck.facts.terms import Formula
from leakcheck.rulebook.context import Project
from leakcheck.rulebook.reach import Reach, once_per_file, reaches
from leakcheck.rulebook.registry import rule

NUMBERINGS = {"LabelEncoder", "OrdinalEncoder", "factorize", "codes", "StringIndexer"}
RECODINGS = (StepKind.CODER, StepKind.ENCODER, StepKind.VECTORISER)


@rule("category-as-number", Severity.NOTE, needs_data=True)
@once_per_file
def check(project: Project) -> Iterator[Finding]:
    for reach in reaches(project):
        if model := reach.model:
            yield from _features(reach, model)
            yield from _label(reach, model)


def _features(reach: Reach, model: Model) -> Iterator[Finding]:
    recoded = any(step.kind in RECODINGS for step in model.inner_steps)
    if model.family not in ("linear", "distance") or recoded:
        return
    counts = {c.origin: count for c in reach.features if c.origin and (count := _codes(reach, c))}
    if counts:
        yield reach.finding(
            f"a {model.family} model takes the codes of {listed(counts)} for amounts",
            f"one-hot encode {listed(counts)}, or use a tree model",
            counts,
            *(f"`{name}` has {count} categories" for name, count in list(counts.items())[:5]),
        )


def _label(reach: Reach, model: Model) -> Iterator[Finding]:
    label = model.label
    if model.task == "regression" and label and label.origin and (count := _codes(reach, label)):
        yield reach.finding(
            f"a regressor predicts the codes of `{label.origin}`, which has {count} classes",
            "use a classifier and a classification metric",
            [],
        )


def _codes(reach: Reach, column: Column) -> str | None:
    """How many unordered categories a column has that arrive as numbers, if over two."""
    name = column.origin or ""
    if column_names.says_thing(name) or column_names.says_actor(name):  # for `id-feature` to judge
        return None
    recodings = [step.call for step in column.steps if step.kind in RECODINGS]
    if column.one_hot or any(
        c.short_name not in NUMBERINGS or c.args or c.kwargs.get("categories") for c in recodings
    ):
        return None
    if coded := _by_hand(column.formula):
        # Grades and sizes may come in the order of the alphabet too, but are few or short.
        is_alphabetical = len(coded) > 3 and coded == sorted(coded) and all(map(_is_word, coded))
        return f"{len(coded):,}" if column_names.says_unordered(name) or is_alphabetical else None
    if summary := reach.summaries.get(name):
        is_text, is_coded = summary.kind is Kind.CATEGORY, summary.codes
        count = f"{summary.distinct:,}"
    else:
        shown = set(reach.shown.get(name, ())) - {"NaN"}
        is_text = len(shown) > 2 and not any(value[:1].isdigit() for value in shown)
        is_coded, count = False, f"at least {len(shown)}"
    numbered = bool(recodings) or column.dtype in ("int", "float")
    if column_names.says_unordered(name):
        return count if is_coded or (is_text and numbered) else None
    return count if is_text and recodings else None


def _by_hand(formula: Formula | None) -> list[str]:
    """The texts that a mapping numbers one by one, in that order, if there are over two."""
    while formula and formula.op == "fillna":
        formula = formula.args[0]
    if not formula or formula.op not in ("map", "replace"):
        return []
    texts = {new: old for old, new in formula.args[1] if type(old) is str and type(new) is int}
    is_run = len(texts) > 2 and max(texts) - min(texts) == len(texts) - 1
    return [texts[code] for code in sorted(texts)] if is_run else []


def _is_word(text: str) -> bool:
    return len(text) > 2 and not any(map(str.isdigit, text))
