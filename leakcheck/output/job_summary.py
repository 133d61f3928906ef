"""Markdown for a GitHub job's summary, since GitHub shows only 10 annotations of a level.

The project's text stands in code blocks alone, where nothing is a link, a mention or markup.
"""

from __future__ import annotations

import re
from bisect import bisect_right
from itertools import accumulate
from typing import TYPE_CHECKING

from leakcheck.output import text
from leakcheck.output.groups import grouped
from leakcheck.output.json import document
from leakcheck.output.summary_line import summary

if TYPE_CHECKING:
    from leakcheck.engine.result import Result

_SECTION_BYTES = 200_000  # GitHub drops the whole summary of a step that passes 1 MiB


def render(result: Result) -> str:
    report, pen = document(result, brief=True), text.Pen(colour=False)
    parts = ["### leakcheck", summary(report)]
    for severity in ("error", "warning", "note"):
        findings = (found for found in grouped(report["findings"]) if found["severity"] == severity)
        entries = ["\n".join(text.finding_lines(found, pen)) + "\n" for found in findings]
        parts += _section(f"{severity.capitalize()}s", entries)
    listed = [*text.listing_lines([*report["skipped"], *report["accepted"]], pen, in_full=True)]
    parts += _section("Not known", [*text.idle_rule_lines(report, pen), *listed])
    return "\n\n".join(parts) + "\n\n"


def _section(title: str, entries: list[str]) -> list[str]:
    if not entries:
        return []
    sizes = list(accumulate(len(entry.encode()) + 1 for entry in entries))
    shown = entries[: bisect_right(sizes, _SECTION_BYTES)]
    body = "\n".join(shown).rstrip()
    fence = "`" + max(["``", *re.findall("`+", body)], key=len)
    cut = (
        ["The rest does not fit here; `leakcheck check` prints it."]
        if entries[len(shown) :]
        else []
    )
    return [f"#### {title}", f"{fence}text\n{body}\n{fence}", *cut]
