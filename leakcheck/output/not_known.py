"""What a run leaves open: its listings, the rules that did not judge, or having checked nothing."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from leakcheck.output.json import Document
from leakcheck.rulebook.registry import all_rules

# In the order of how much each can hide. A report stored by 0.1.0 gives its listings no kind.
KINDS = ("model", "code", "data", "claim", None)
NOTHING_CHECKED = "no model, table or evaluation was checked"


class Cause(NamedTuple):
    """Listings with one reason, which one change may settle."""

    first: Document
    others: list[Document]


class IdleRules(NamedTuple):
    state: str  # `switched off` or `not judged`
    rules: list[str]
    reason: str = ""

    def __str__(self) -> str:
        why = f", since {self.reason}" if self.reason else ""
        return f"{self.state}{why}: {', '.join(self.rules)}"


def causes(listings: Iterable[Document]) -> list[Cause]:
    """Failures come first, then each kind in turn, with its commonest reason first."""
    alike = defaultdict(list)
    for each in listings:
        key = not each["failure"], KINDS.index(each["kind"]), each["reason"], each.get("by")
        alike[key].append(each)
    keys = sorted(alike, key=lambda key: (*key[:2], -len(alike[key])))
    return [Cause(alike[key][0], alike[key][1:]) for key in keys]


def may_hide_a_model(report: Document) -> bool:
    listings = (*report["skipped"], *report["accepted"])
    return any(each["kind"] not in ("data", "claim") for each in listings)


def checked_nothing(report: Document) -> bool:
    counts = report["summary"]
    judged = report["evaluations"] or report["findings"] or report["suppressed"]
    return not (counts["followed"] or counts["tables"] or judged)


def unjudged(report: Document) -> list[Document]:
    """The rules that could not run, where there was something for them to judge."""
    if checked_nothing(report):
        return []
    takes_tables = report["command"] != "metrics"
    moot = {name for name, rule in all_rules().items() if rule.needs_data and not takes_tables}
    return [each for each in report["unchecked"] if each["rule"] not in moot]


def idle_rules(report: Document) -> Iterator[IdleRules]:
    if report["disabled"]:
        yield IdleRules("switched off", report["disabled"])
    by_reason = defaultdict(list)
    for each in unjudged(report):
        by_reason[each["reason"]].append(each["rule"])
    yield from (IdleRules("not judged", rules, reason) for reason, rules in by_reason.items())


def leaves_open(report: Document) -> bool:
    """Whether having no findings is less than a clean pass."""
    listed = report["skipped"] or report["accepted"]
    return bool(listed or any(idle_rules(report)) or checked_nothing(report))
