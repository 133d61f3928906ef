"""The rule reference, from the rules' own docstrings."""

import re

from leakcheck.facts.findings import Severity
from leakcheck.output.json import dump
from leakcheck.rulebook.registry import Rule, all_rules, known_rules

_PREFACE = """\
# Rules

<!-- Generated: leakcheck rules --format markdown > docs/rules.md -->

Errors and warnings fail a run. Notes never do: they appear in `audit`, and in `check` when
selected. `leakcheck rules NAME` explains one rule in the terminal, and
[Settings](settings.md) shows how to switch one off or suppress a finding.

*Held-out* rows are those that the code sets apart from training and then scores.

| Rule | Severity | Finds |
|---|---|---|
"""


def render(name: str | None, form: str) -> str:
    names = known_rules([name], "rules") if name else all_rules()
    order = list(Severity)
    rules = sorted(
        map(all_rules().__getitem__, names), key=lambda r: (order.index(r.severity), r.name)
    )
    if form == "json":
        keys = ("name", "severity", "summary", "documentation")
        return dump([{key: getattr(rule, key) for key in keys} for rule in rules])
    if name:
        return f"# {name} ({rules[0].severity})\n\n{rules[0].documentation.strip()}\n"
    if form == "markdown":
        index = (f"| [`{r.name}`](#{r.name}) | {r.severity} | {r.summary} |\n" for r in rules)
        return _PREFACE + "".join(index) + "".join(map(_section, rules))
    width = max(len(rule.name) for rule in rules)
    return "".join(f"{rule.name:{width}}  {rule.severity:7}  {rule.summary}\n" for rule in rules)


def _section(rule: Rule) -> str:
    text = re.sub(r"(?m)^## ", "### ", rule.documentation.strip())
    return f"\n## {rule.name}\n\n{text}\n"
