"""Findings for the terminal."""

from __future__ import annotations

import unicodedata
from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from typing import TYPE_CHECKING

from leakcheck.output.json import Document, document
from leakcheck.output.locations import location
from leakcheck.output.wording import counted, harmless, joined, remarks

if TYPE_CHECKING:
    from leakcheck.engine.result import Result

_ANSI = {"error": "1;31", "warning": "1;33", "note": "1;36", "margin": "34", "strong": "1"}
_SKIPPED_LISTED = 10


class Pen:
    """Writes the project's text harmlessly, in colour or not."""

    def __init__(self, colour: bool) -> None:
        self._colour = colour

    def __call__(self, text: str, style: str = "") -> str:
        text = harmless(text)
        return f"\x1b[{_ANSI[style]}m{text}\x1b[0m" if self._colour and style else text


def render(result: Result, *, colour: bool = False) -> str:
    report, pen = document(result, brief=result.command == "check"), Pen(colour)
    blocks: list[list[str]] = []
    if result.command != "check":
        from leakcheck.output import scores

        blocks += scores.evaluations(report, in_full=result.command == "metrics")
    blocks += [list(_finding(finding, pen)) for finding in report["findings"]]
    if result.command == "audit":
        blocks.append(scores.models(report))
    blocks += [list(skipped(report, pen)), [pen(summary(report), "strong")]]
    return "\n\n".join("\n".join(block) for block in blocks if block) + "\n"


def _finding(finding: Document, pen: Pen) -> Iterator[str]:
    severity = finding["severity"]
    yield pen(f"{severity}[{finding['rule']}]", severity) + pen(f": {finding['message']}", "strong")
    steps = finding["trace"]
    if location(finding) not in map(location, steps):
        steps = [*steps, {**finding, "note": ""}]
    width = max(2, *(len(str(step["line"] or "")) for step in steps))
    pad = " " * width
    yield pen(f"{pad}-->", "margin") + f" {pen(location(finding))}"
    runs = [list(run) for _, run in groupby(steps, lambda step: (step["path"], step["cell"]))]
    for run in runs:
        if run[0]["source"] is None:
            if len(steps) == 1:  # the table that the heading names
                break
            notes = (f"{location(step)}: {step['note']}" for step in run if step["note"])
            yield from (pen(f"{pad}:::", "margin") + f" {pen(note)}" for note in notes)
            continue
        if run is not runs[0] or (run[0]["path"], run[0]["cell"]) != (
            finding["path"],
            finding["cell"],
        ):
            yield pen(f"{pad}:::", "margin") + f" {pen(location({**run[0], 'line': None}))}"
        yield pen(f"{pad} |", "margin")
        for step in run:
            style = severity if location(step) == location(finding) else "margin"
            yield from _source(step, width, style, pen)
    for remark in remarks(finding):
        yield pen(f"{pad} =", "margin") + f" {pen(remark)}"
    yield pen("help", "strong") + f": {pen(finding['help'])}"


def _source(step: Document, width: int, style: str, pen: Pen) -> Iterator[str]:
    source, start, end = step["source"] or "", step["start"] or 0, step["end"] or 0
    before, span, after = (
        harmless(part.replace("\t", "    "))
        for part in (source[:start], source[start:end], source[end:])
    )
    yield pen(f"{step['line'] or '':>{width}} |", "margin") + f" {before}{span}{after}"
    underline = ("-" if style == "margin" else "^") * max(1, _cells(span))
    label = pen(f"{underline} {step['note']}".rstrip(), style)
    yield pen(f"{'':>{width}} |", "margin") + f" {' ' * _cells(before)}{label}"


def _cells(text: str) -> int:
    if text.isascii():
        return len(text)
    wide = sum(unicodedata.east_asian_width(character) in "WF" for character in text)
    return len(text) + wide - sum(bool(unicodedata.combining(character)) for character in text)


def skipped(report: Document, pen: Pen) -> Iterator[str]:
    """Failures are left to the command, which tells them on stderr in every format."""
    passed_over = [skip for skip in report["skipped"] if not skip["failure"]]
    listed = passed_over if report["summary"]["exit_status"] == 2 else passed_over[:_SKIPPED_LISTED]
    for skip in listed:
        yield pen("skipped", "margin") + pen(f" {location(skip)}: {skip['reason']}")
    if more := len(passed_over) - len(listed):
        yield f"and {more:,} more skipped; `--format json` lists them all"


def summary(report: Document) -> str:
    counts = report["summary"]
    read = joined(
        [counted(counts[f"{noun}s"], noun) for noun in ("file", "table") if counts[f"{noun}s"]]
    )
    if report["command"] == "metrics":
        work = f"Recomputed {counted(report['evaluations'][0]['rows'], 'prediction')}"
    elif counts["models"]:
        work = f"Followed {counts['followed']:,} of {counted(counts['models'], 'model')}"
        work += f" in {read}" if read else ""
    elif counts["tables"]:
        work = f"Checked {read}"
    else:
        work = f"Found no model in {read}" if read else "Found no code or labelled table"
    levels = ("error", "warning", "note")
    found = [counted(counts[f"{level}s"], level) for level in levels if counts[f"{level}s"]]
    sentences = [f"{work}: {joined(found) or 'no findings'}."]
    excused = Counter(each["by"] == "baseline" for each in report["suppressed"])
    aside = {
        "in the baseline": excused[True],
        "suppressed": excused[False],
        "skipped": counts["skipped"],
    }
    if any(aside.values()):
        sentences.append(", ".join(f"{n:,} {what}" for what, n in aside.items() if n) + ".")
    if counts["exit_status"] == 2:
        sentences.append("The check is incomplete.")
    return " ".join(sentences)
