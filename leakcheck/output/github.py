"""Workflow commands, which GitHub Actions shows as annotations."""

from __future__ import annotations

from typing import TYPE_CHECKING

from leakcheck.output import not_known
from leakcheck.output.json import Document, document
from leakcheck.output.summary_line import summary
from leakcheck.output.wording import full_message, harmless, listing_message

if TYPE_CHECKING:
    from leakcheck.engine.result import Result

_LEVELS = {"error": "error", "warning": "warning", "note": "notice"}
_LISTING = "leakcheck (not known)"
_IN_MESSAGE = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_IN_PROPERTY = {**_IN_MESSAGE, **str.maketrans({":": "%3A", ",": "%2C"})}


def render(result: Result) -> str:
    report = document(result, brief=True)
    # First, so that it is among the 10 notices that GitHub shows.
    overall = [summary(report), *(harmless(str(idle)) for idle in not_known.idle_rules(report))]
    lines = [_command("notice", "leakcheck", overall)] if not_known.leaves_open(report) else []
    lines += [
        _command(_LEVELS[each["severity"]], f"leakcheck ({each['rule']})", full_message(each), each)
        for each in report["findings"]
    ]
    lines += [
        _command("error" if skip["failure"] else "notice", _LISTING, [listing_message(skip)], skip)
        for skip in report["skipped"]
    ]
    return "\n".join([*lines, summary(report)]) + "\n"


def _command(level: str, title: str, message: list[str], place: Document | None = None) -> str:
    where = {"file": place["path"], "line": str(place["file_line"] or 1)} if place else {}
    properties = ",".join(
        f"{key}={harmless(value.translate(_IN_PROPERTY))}"
        for key, value in {**where, "title": title}.items()
    )
    return f"::{level} {properties}::" + "\n".join(message).translate(_IN_MESSAGE)
