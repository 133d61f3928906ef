"""GitLab's Code Quality report."""

from __future__ import annotations

import hashlib
from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING

from leakcheck.output import not_known
from leakcheck.output.json import Document, document, dump
from leakcheck.output.wording import full_message, listing_message

if TYPE_CHECKING:
    from leakcheck.engine.result import Result

_SEVERITIES = {"error": "critical", "warning": "major", "note": "info"}


def render(result: Result) -> str:
    report = document(result, brief=True)
    issues = [
        {
            "check_name": finding["rule"],
            "description": "; ".join(full_message(finding)),
            "severity": _SEVERITIES[finding["severity"]],
            "fingerprint": finding["fingerprint"],
            "location": _location(finding),
        }
        for finding in report["findings"]
    ]
    return dump([*issues, *_not_known(report)])


def _not_known(report: Document) -> Iterator[Document]:
    """The format has only issues, and GitLab shows an empty list of them as a pass."""
    listings = report["skipped"]
    if not listings and not_known.checked_nothing(report):
        whole = {"path": ".", "cell": None, "file_line": None, "failure": False}
        listings = [{**whole, "reason": not_known.NOTHING_CHECKED}]
    seen: Counter[tuple[str, str]] = Counter()
    for skip in listings:
        key = skip["path"], skip["reason"]  # no line, so that it survives moved lines
        seen[key] += 1
        yield {
            "check_name": "not-known",
            "description": f"not known: {listing_message(skip)}",
            "severity": _SEVERITIES["error" if skip["failure"] else "note"],
            "fingerprint": hashlib.sha256(dump([key, seen[key]]).encode()).hexdigest()[:20],
            "location": _location(skip),
        }


def _location(place: Document) -> Document:
    return {"path": place["path"], "lines": {"begin": place["file_line"] or 1}}
