"""A line for each finding, as compilers print them and editors read them."""

from __future__ import annotations

from typing import TYPE_CHECKING

from leakcheck.output.groups import pointed
from leakcheck.output.json import document
from leakcheck.output.locations import characters, location
from leakcheck.output.text import Pen

if TYPE_CHECKING:
    from leakcheck.engine.result import Result


def render(result: Result, *, colour: bool = False) -> str:
    pen, lines = Pen(colour), []
    shown = map(pointed, document(result, brief=True)["findings"])
    for place, each in zip((finding.shown_at for finding in result.findings), shown, strict=True):
        column = characters(result.sources.source_line(place) or "", place.column or 0) + 1
        where = f"{location({**each, 'line': place.line or 1})}:{column}"
        lines.append(
            f"{pen(where)}: {pen(each['rule'], each['severity'])} {pen(each['message'])}\n"
        )
    return "".join(lines)
