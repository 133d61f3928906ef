"""Fixes as the outputs show them."""

from __future__ import annotations

import difflib
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from leakcheck.core import gate
from leakcheck.core.edits import Rewrite, changed_lines, line_at, lines_of
from leakcheck.core.places import Place
from leakcheck.output.locations import LONGEST_LINE, Presenter, location

if TYPE_CHECKING:
    from leakcheck.engine.fix_command import Fixed
    from leakcheck.engine.result import Offer
    from leakcheck.project.rewriting import StoredChange


def fix_document(offer: Offer, show: Presenter) -> dict[str, Any]:
    diffs: list[dict[str, Any]] = [
        {"path": show.path(each.path), "cell": each.cell, "lines": list(_changes(each))}
        for each in offer.fix.rewrites
    ]
    edits = [
        {"path": show.path(path), **edit}
        for path, change in offer.files.items()
        for edit in _edits(change)
    ]
    # A masked edit would damage the file, and part of a line may be part of its secret.
    texts = [line["source"] for diff in diffs for line in diff["lines"]]
    is_secret = any(
        gate.MASK in text for text in (*texts, *(gate.masked(e["text"]) for e in edits))
    )
    return {"title": offer.fix.title, "diffs": diffs, "edits": [] if is_secret else edits}


def _changes(rewrite: Rewrite) -> Iterator[dict[str, Any]]:
    """Only the lines that change: those around them are no part of the finding."""
    old, new = (text.removesuffix("\n").split("\n") for text in (rewrite.old, rewrite.new))
    for removed, added in changed_lines(old, new):
        for change, lines, span in (("-", old, removed), ("+", new, added)):
            for number, line in enumerate(map(gate.masked, lines[span]), span.start + 1):
                source = line[:LONGEST_LINE] + "…" * (len(line) > LONGEST_LINE)
                yield {"change": change, "line": number, "source": source}


def _edits(change: StoredChange) -> Iterator[dict[str, Any]]:
    old = change.text
    for start, end, text in change.splices:
        (line, before), (end_line, upto) = line_at(old, start), line_at(old, end)
        yield {
            "line": line,
            "column": len(before) + 1,
            "end_line": end_line,
            "end_column": len(upto) + 1,
            "text": text,
        }


def unified_diff(fixed: Fixed) -> Iterator[str]:
    """Its lines. A script's have their own ends, so that `git apply` takes them."""
    show = Presenter(fixed.before)
    for path, cell, old, new in fixed.rewrites:
        if cell is None:
            change = fixed.files[path]
            # Unlike the file's own encoding, this one leaves a byte order mark in the text.
            encoding = change.encoding.removesuffix("-sig")
            old, new = change.old.decode(encoding), change.new.decode(encoding)
        else:
            old, new = (text.removesuffix("\n") + "\n" for text in (old, new))
        name = location(show.place(Place(path, cell=cell)))
        for line in difflib.unified_diff(lines_of(old), lines_of(new), f"a/{name}", f"b/{name}"):
            yield gate.masked(line)
            if not line.endswith("\n"):
                yield "\n\\ No newline at end of file\n"
