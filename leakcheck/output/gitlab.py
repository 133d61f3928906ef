"""GitLab's Code Quality report."""

from __future__ import annotations

from typing import TYPE_CHECKING

from leakcheck.output.json import document, dump
from leakcheck.output.wording import full_message

if TYPE_CHECKING:
    from leakcheck.engine.result import Result

_SEVERITIES = {"error": "critical", "warning": "major", "note": "info"}


def render(result: Result) -> str:
    issues = [
        {
            "check_name": finding["rule"],
            "description": "; ".join(full_message(finding)),
            "severity": _SEVERITIES[finding["severity"]],
            "fingerprint": finding["fingerprint"],
            "location": {"path": finding["path"], "lines": {"begin": finding["file_line"] or 1}},
        }
        for finding in document(result, brief=True)["findings"]
    ]
    return dump(issues)
