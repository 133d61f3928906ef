"""A run in one line, which leads with what is not known."""

from __future__ import annotations

from collections import Counter

from leakcheck.output import not_known
from leakcheck.output.json import Document
from leakcheck.output.wording import SUPPRESSED_BY, counted, joined

_UNITS = {
    "model": ("model", ""),
    "code": ("part", " of the code"),
    "data": ("part", " of the data"),
    "claim": ("claim", ""),
    None: ("place", ""),
}


def summary(report: Document) -> str:
    counts = report["summary"]
    levels = ("error", "warning", "note")
    found = [counted(counts[f"{level}s"], level) for level in levels if counts[f"{level}s"]]
    sentences = (
        _lead(report),
        f"{_work(report)}: {joined(found) or 'no findings'}",
        _set_aside(report),
        "The check is incomplete" if counts["exit_status"] == 2 else "",
    )
    return " ".join(f"{sentence}." for sentence in sentences if sentence)


def _lead(report: Document) -> str:
    listed = Counter(skip["kind"] for skip in report["skipped"])
    if listed["model"] and all(each["kind"] != "model" for each in report["accepted"]):
        # Models that are lost at one call share its listing.
        counts = report["summary"]
        listed["model"] = max(listed["model"], counts["models"] - counts["followed"])
    parts = [
        counted(listed[kind], noun) + of for kind, (noun, of) in _UNITS.items() if listed[kind]
    ]
    if parts:
        return f"Not known: {joined(parts)}"
    return "Nothing was checked" if not_known.checked_nothing(report) else ""


def _work(report: Document) -> str:
    counts = report["summary"]
    read = joined(
        [counted(counts[f"{noun}s"], noun) for noun in ("file", "table") if counts[f"{noun}s"]]
    )
    within = f" in {read}" if read else ""
    if report["command"] == "metrics":
        return f"Recomputed {counted(report['evaluations'][0]['rows'], 'prediction')}"
    if counts["models"]:
        return f"Followed {counts['followed']:,} of {counted(counts['models'], 'model')}{within}"
    if counts["tables"]:
        return f"Checked {read}"
    if not_known.may_hide_a_model(report):
        return f"Followed no model{within}"
    if report["evaluations"]:
        return f"Recomputed {counted(len(report['evaluations']), 'evaluation')}{within}"
    return f"Found no model{within}" if read else "Found no code or labelled table"


def _set_aside(report: Document) -> str:
    suppressed = Counter(each["by"] for each in report["suppressed"])
    findings = {SUPPRESSED_BY[by]: suppressed.pop(by, 0) for by in ("baseline", "since")}
    findings["suppressed"] = suppressed.total()
    findings["accepted as not known"] = len(report["accepted"])
    rules = {"switched off": report["disabled"], "not judged": not_known.unjudged(report)}
    parts = [f"{count:,} {state}" for state, count in findings.items() if count]
    parts += [f"{counted(len(names), 'rule')} {state}" for state, names in rules.items() if names]
    return ", ".join(parts)
