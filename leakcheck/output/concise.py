"""A line for each finding and each listing, as compilers print them and editors read them."""

from __future__ import annotations

from typing import TYPE_CHECKING

from leakcheck.output.groups import pointed
from leakcheck.output.json import Document, document
from leakcheck.output.locations import characters, location
from leakcheck.output.text import Pen

if TYPE_CHECKING:
    from leakcheck.core.places import Place
    from leakcheck.engine.result import Result


def render(result: Result, *, colour: bool = False) -> str:
    pen, report = Pen(colour), document(result, brief=True)

    def line(entry: Document, place: Place, label: str, message: str) -> str:
        column = characters(result.sources.source_line(place) or "", place.column or 0) + 1
        where = f"{location({**entry, 'line': place.line or 1})}:{column}"
        return f"{pen(where)}: {label} {pen(message)}\n"

    lines = [
        line(each, finding.shown_at, pen(each["rule"], each["severity"]), each["message"])
        for finding, each in zip(result.findings, map(pointed, report["findings"]), strict=True)
    ]
    lines += (
        line(each, skip.place, "not-known", each["reason"])
        for skip, each in zip(result.skipped, report["skipped"], strict=True)
    )
    return "".join(lines)
