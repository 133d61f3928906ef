"""Findings for the terminal."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterator
from itertools import groupby
from typing import TYPE_CHECKING

from leakcheck.output import model_paths, not_known
from leakcheck.output.groups import grouped
from leakcheck.output.json import Document, document
from leakcheck.output.locations import location
from leakcheck.output.summary_line import summary
from leakcheck.output.wording import SUPPRESSED_BY, harmless, places, remarks, shared_remarks

if TYPE_CHECKING:
    from leakcheck.engine.result import Result

_ANSI = {"error": "1;31", "warning": "1;33", "note": "1;36", "margin": "34", "strong": "1"}
_REASONS_OF_A_KIND, _OTHER_PLACES = 5, 2  # shown unless all are asked for


class Pen:
    """Writes the project's text harmlessly, in colour or not."""

    def __init__(self, colour: bool) -> None:
        self._colour = colour

    def __call__(self, text: str, style: str = "") -> str:
        text = harmless(text)
        return f"\x1b[{_ANSI[style]}m{text}\x1b[0m" if self._colour and style else text


def render(
    result: Result, *, colour: bool = False, verbose: bool = False, quiet: bool = False
) -> str:
    report, pen = document(result, brief=result.command == "check" and not verbose), Pen(colour)
    findings = [list(finding_lines(entry, pen)) for entry in grouped(report["findings"])]
    if quiet:
        return "\n".join("\n".join(block) + "\n" for block in findings)
    blocks: list[list[str]] = []
    if result.command != "check":
        from leakcheck.output import scores

        blocks += scores.evaluations(report, in_full=result.command == "metrics")
    blocks += findings
    if result.command == "audit":
        blocks.append(scores.models(report))
    if verbose:
        blocks += [list(model_path_lines(*path, pen)) for path in model_paths.paths(report)]
    # Failures are left to the command, which tells them on stderr in every format.
    listings = [skip for skip in report["skipped"] if not skip["failure"]]
    listings += report["accepted"] if verbose else []
    in_full = verbose or report["summary"]["exit_status"] == 2
    blocks.append([*listing_lines(listings, pen, in_full=in_full), *idle_rule_lines(report, pen)])
    blocks.append([pen(summary(report), "strong")])
    return "\n\n".join("\n".join(block) for block in blocks if block) + "\n"


def finding_lines(finding: Document, pen: Pen) -> Iterator[str]:
    """Of an entry of `grouped`."""
    severity = finding["severity"]
    yield pen(f"{severity}[{finding['rule']}]", severity) + pen(f": {finding['message']}", "strong")
    steps = finding["trace"]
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
            yield from _source(step, width, severity if step["fault"] else "margin", pen)
    shared = shared_remarks(finding["members"])
    own = (
        f"{location(member)}: {remark}"
        for member in finding["members"]
        for remark in remarks(member)
        if remark not in shared
    )
    for remark in (*own, *shared):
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


def model_path_lines(title: str, rows: list[model_paths.Row], pen: Pen) -> Iterator[str]:
    yield pen(f"model {title}", "strong")
    width = max(len(heading) for heading, _ in rows)
    for heading, text in rows:
        yield f"  {pen(heading.ljust(width), 'margin')}  {pen(text)}"


def listing_lines(listings: list[Document], pen: Pen, *, in_full: bool) -> Iterator[str]:
    """Each reason is given once. Each kind has its own room, so that none crowds out another."""
    left_out = 0
    for _, of_kind in groupby(not_known.causes(listings), lambda cause: cause.first["kind"]):
        for number, cause in enumerate(of_kind):
            if in_full or number < _REASONS_OF_A_KIND:
                yield from _cause(cause, None if in_full else _OTHER_PLACES, pen)
            else:
                left_out += 1 + len(cause.others)
    if left_out:
        yield f"and {left_out:,} more skipped; `--verbose` lists them all"


def _cause(cause: not_known.Cause, other_places: int | None, pen: Pen) -> Iterator[str]:
    first = cause.first
    state = f"accepted {SUPPRESSED_BY[first['by']]}" if "by" in first else "skipped"
    yield pen(state, "note") + pen(f" {location(first)}: {first['reason']}")
    quoted = [first, *cause.others[:other_places]] if first["source"] else []
    width = max([2, *(len(str(each["line"])) for each in quoted)])
    pad = " " * width
    for each in quoted:
        if each is not first:
            yield pen(f"{pad}:::", "margin") + f" {pen(location(each))}"
        yield from _source({**each, "note": ""}, width, "note", pen)
    if rest := [first, *cause.others][max(1, len(quoted)) :]:
        yield pen(f"{pad} =", "margin") + pen(f" also at {places(rest, other_places)}")


def idle_rule_lines(report: Document, pen: Pen) -> Iterator[str]:
    for idle in not_known.idle_rules(report):
        yield pen(idle.state, "note") + pen(str(idle).removeprefix(idle.state))
