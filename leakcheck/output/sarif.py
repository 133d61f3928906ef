"""SARIF 2.1.0, as GitHub code scanning takes it."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import groupby
from typing import TYPE_CHECKING
from urllib.parse import quote

from leakcheck.core import gate
from leakcheck.output import not_known
from leakcheck.output.json import Document, document, dump
from leakcheck.output.wording import SUPPRESSED_BY, full_message, harmless, listing_message
from leakcheck.rulebook.registry import Rule, all_rules

if TYPE_CHECKING:
    from leakcheck.engine.result import Result

_SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)
# In a message, brackets would make a link and braces a placeholder.
_LITERAL = str.maketrans({"[": "\\[", "]": "\\]", "\\": "\\\\", "{": "{{", "}": "}}"})


def render(result: Result) -> str:
    report = document(result, brief=True, fixes=True)
    names = sorted(all_rules())
    driver = {
        "name": "leakcheck",
        "semanticVersion": report["version"],
        "rules": [_rule(all_rules()[name]) for name in names],
    }
    invocation = {
        "executionSuccessful": report["summary"]["exit_status"] != 2,
        "toolExecutionNotifications": list(_notifications(report)),
        "ruleConfigurationOverrides": [
            {"descriptor": {"id": name}, "configuration": {"enabled": False}}
            for name in report["disabled"]
        ],
    }
    run = {
        "tool": {"driver": driver},
        "invocations": [invocation],
        "columnKind": "unicodeCodePoints",
        "results": [_result(found, names.index(found["rule"])) for found in report["findings"]],
    }
    return dump({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]})


def _notifications(report: Document) -> Iterator[Document]:
    """In SARIF, a `warning` here says that the results may be incomplete."""
    for skip in report["skipped"]:
        yield _listing(skip, "error" if skip["failure"] else "warning")
    for skip in report["accepted"]:
        yield _listing(skip, "note", f"accepted {SUPPRESSED_BY[skip['by']]}: ")
    for idle in not_known.idle_rules(report):
        yield {"level": "note", "message": _message(harmless(str(idle)))}
    if not_known.checked_nothing(report):
        yield {"level": "warning", "message": _message(not_known.NOTHING_CHECKED)}


def _listing(skip: Document, level: str, prefix: str = "") -> Document:
    return {
        "level": level,
        "message": _message(prefix + listing_message(skip)),
        "locations": [_location(skip)],
        "properties": {"kind": skip["kind"]},
    }


def _rule(rule: Rule) -> Document:
    return {
        "id": rule.name,
        "shortDescription": {"text": rule.summary},
        "fullDescription": {"text": rule.summary},
        "help": {"text": rule.documentation, "markdown": rule.documentation},
        "defaultConfiguration": {"level": str(rule.severity)},
        "properties": {"tags": ["correctness", "machine-learning"]},
    }


def _result(finding: Document, rule_index: int) -> Document:
    result = {
        "ruleId": finding["rule"],
        "ruleIndex": rule_index,
        "level": finding["severity"],
        "message": _message("\n".join(full_message(finding))),
        "locations": [_location(finding)],
        # GitHub reads only the second. Its own would hash the line, which findings can share.
        "partialFingerprints": dict.fromkeys(
            ("leakcheck/v1", "primaryLocationLineHash"), finding["fingerprint"]
        ),
    }
    steps = [
        {"location": {**_location(step), "message": _message(harmless(step["note"]))}}
        for step in finding["trace"]
    ]
    if steps:
        result["codeFlows"] = [{"threadFlows": [{"locations": steps}]}]
    if finding["fix"] and finding["fix"]["edits"]:
        result["fixes"] = [_fix(finding["fix"])]
    return result


def _fix(fix: Document) -> Document:
    changes = [
        {
            "artifactLocation": _artifact({"path": path}),
            "replacements": list(map(_replacement, edits)),
        }
        for path, edits in groupby(fix["edits"], lambda edit: edit["path"])
    ]
    return {"description": _message(harmless(fix["title"])), "artifactChanges": changes}


def _replacement(edit: Document) -> Document:
    region = {
        "startLine": edit["line"],
        "startColumn": edit["column"],
        "endLine": edit["end_line"],
        "endColumn": edit["end_column"],
    }
    return {"deletedRegion": region, "insertedContent": {"text": edit["text"]}}


def _location(place: Document) -> Document:
    region = {"startLine": place["file_line"] or 1}
    # Offsets in a cell, or in a line that was masked or cut, are not those of the file.
    source = place["source"]
    if source and place["cell"] is None and gate.MASK not in source and "…" not in source:
        region |= {"startColumn": place["start"] + 1, "endColumn": place["end"] + 1}
    return {"physicalLocation": {"artifactLocation": _artifact(place), "region": region}}


def _artifact(place: Document) -> Document:
    return {"uri": quote(place["path"], errors="surrogateescape"), "uriBaseId": "%SRCROOT%"}


def _message(text: str) -> Document:
    return {"text": text.translate(_LITERAL)}
