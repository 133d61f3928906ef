"""Workflow commands, which GitHub Actions shows as annotations."""

from __future__ import annotations

from typing import TYPE_CHECKING

from leakcheck.output.json import Document, document
from leakcheck.output.locations import location
from leakcheck.output.text import summary
from leakcheck.output.wording import full_message, harmless

if TYPE_CHECKING:
    from leakcheck.engine.result import Result

_LEVELS = {"error": "error", "warning": "warning", "note": "notice"}
_IN_MESSAGE = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_IN_PROPERTY = {**_IN_MESSAGE, **str.maketrans({":": "%3A", ",": "%2C"})}


def render(result: Result) -> str:
    report = document(result, brief=True)
    lines = [_annotation(finding) for finding in report["findings"]]
    lines += [
        harmless(f"skipped {location(skip)}: {skip['reason']}").replace("##[", "## [")
        for skip in report["skipped"]
    ]
    return "\n".join([*lines, summary(report)]) + "\n"


def _annotation(finding: Document) -> str:
    properties = {
        "file": finding["path"],
        "line": str(finding["file_line"] or 1),
        "title": f"leakcheck ({finding['rule']})",
    }
    listed = ",".join(
        f"{key}={harmless(value.translate(_IN_PROPERTY))}" for key, value in properties.items()
    )
    message = "\n".join(full_message(finding)).translate(_IN_MESSAGE)
    return f"::{_LEVELS[finding['severity']]} {listed}::{message}"
