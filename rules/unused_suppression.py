"""A suppression comment that suppresses nothing.

## Why it matters

A comment left behind after a fix hides the next fault on its line, and a misspelt one suppresses
nothing. A comment is not reported while its rule is switched off or lacks the data to run.

## Example

```python
print("done")  # leakcheck: ignore[fit-on-test]
```

## Use instead

```python
print("done")
```
"""

from collections.abc import Iterator

from leakcheck.core.errors import unknown_name
from leakcheck.facts.findings import Finding, Severity, TraceStep
from leakcheck.rulebook.context import Project
from leakcheck.rulebook.registry import all_rules, rule


@rule("unused-suppression", Severity.WARNING, about_comments=True)
def check(project: Project) -> Iterator[Finding]:
    for comment in project.idle_suppressions:
        if not comment.rule:
            message = "this comment names no rule, so it suppresses nothing"
            advice = "write it as `# leakcheck: ignore[rule-name]`"
        elif comment.rule not in all_rules():
            message = unknown_name("rule", comment.rule, all_rules())
            advice = "`leakcheck rules` lists the names"
        else:
            column = f" for `{comment.column}`" if comment.column else ""
            message = f"`{comment.rule}` is not raised here{column}"
            advice = "remove it from the comment, or move it to the statement that is reported"
        yield Finding(message, advice, comment.place, (TraceStep(comment.place, "unused"),))
