"""A feature looks like personal data or a protected attribute.

## Why it matters

A model that decides about people by their sex, ethnicity or religion may break the law, and one
that is trained on their contact details can reveal them. Some uses are sound, in medicine above
all. Review the column, compare the model's errors between the groups, and list it under `allow`.

The note goes by the column's name, and by values that look like email addresses, phone numbers,
social security numbers or IP addresses.

## Example

```python
import pandas as pd
from sklearn.model_selection import cross_val_score
from sklearn.tree import DecisionTreeClassifier

people = pd.read_csv("applicants.csv")
X = pd.get_dummies(people[["income", "gender"]])
print(cross_val_score(DecisionTreeClassifier(), X, people["approved"], scoring="f1"))
```

## Use instead

```python
import pandas as pd
from sklearn.model_selection import cross_val_score
from sklearn.tree import DecisionTreeClassifier

people = pd.read_csv("applicants.csv")
X = people[["income"]]
print(cross_val_score(DecisionTreeClassifier(), X, people["approved"], scoring="f1"))
```
"""

import re
from collections.abc import Iterator

from leakcheck.data.columns.column_names import words
from leakcheck.data.columns.column_verdicts import Kind
from leakcheck.facts.findings import Finding, Severity, listed
from leakcheck.rulebook.context import Project
from leakcheck.rulebook.reach import Reach, once_per_file, reaches
from leakcheck.rulebook.registry import rule

WHOSE = r"((applicant|client|code|customer|employee|is|patient|person|user) )?"
PROTECTED = re.compile(
    WHOSE + r"(sex|gender|male|female|race|race ethnicity|ethnicity|ethnic group|religion|caste"
    r"|nationality|national origin|(country|place) of birth|birth ?(country|place)|citizenship"
    r"|marital( status)?|disability( status)?|pregnant|sexual orientation)( code)?"
)
PERSONAL = re.compile(
    WHOSE + r"(e ?mail( address)?|(phone|mobile|passport|social security) (no|number)|phone|ssn"
    r"|(first|last|full|sur) ?name|date of birth|birth ?date|dob|(home|street|ip) address)"
)
NOT_ABOUT_PEOPLE = {"species", "breed", "animal"}
# Where the table is about bodies or who lives, sex is an expected predictor.
BODILY = re.compile(
    r"blood|bp|bmi|chol(esterol)?|diagnosis|disease|glucose|heart|height|death|mortality|surviv\w+"
)


@rule("sensitive-feature", Severity.NOTE, about_features=True)
@once_per_file
def check(project: Project) -> Iterator[Finding]:
    for reach in reaches(project):
        known = (*reach.summaries, *reach.shown, *reach.columns, reach.label or "")
        topics = {word for name in known for word in words(name)}
        if topics & NOT_ABOUT_PEOPLE:
            continue
        reasons = {name: why for name in reach.columns if (why := _why(reach, name, topics))}
        if reasons:
            yield reach.finding(
                f"the features include {listed(reasons)}, which may be sensitive",
                f"drop {listed(reasons)}, or compare errors between groups and use `allow`",
                reasons,
                *(f"`{name}` {why}" for name, why in reasons.items()),
            )


def _why(reach: Reach, name: str, topics: set[str]) -> str | None:
    summary, spaced = reach.summaries.get(name), " ".join(words(name))
    if summary and summary.personal:
        return f"holds {summary.personal}"
    if PERSONAL.fullmatch(spaced) and not (summary and summary.kind in (Kind.FLAG, Kind.CONSTANT)):
        return "is named as personal data"
    if not PROTECTED.fullmatch(spaced):
        return None
    is_sex = spaced.endswith(("sex", "gender", "male", "pregnant"))
    is_expected = is_sex and any(map(BODILY.fullmatch, topics))
    return None if is_expected else "is named as a protected attribute"
