"""The pairs that `leakcheck overlap` found, as text, JSON or CSV."""

from __future__ import annotations

import csv
import io
import json
from typing import Any

from leakcheck.data.overlap.overlap_records import PARAPHRASED, Extent, Overlap
from leakcheck.output.wording import counted, harmless, joined

_CSV_HEADER = "held_out_path held_out_row training_path training_row kind similarity".split()


def overlap_document(found: Overlap) -> dict[str, Any]:
    return {"schema_version": 1, **found.to_json()}


def render_overlap(found: Overlap, form: str) -> str:
    if form == "json":
        return json.dumps(overlap_document(found), indent=2) + "\n"
    if form == "csv":
        return _as_csv(found)
    lines = [
        f"{pair.held_out}: {'warning' if pair.kind == PARAPHRASED else 'error'}: "
        f"copy in {pair.training} ({pair.kind}, similarity {pair.similarity:.2f})"
        for pair in found.pairs
    ]
    lines += skipped_lines(found)
    lines += [""] * bool(lines) + _conclusion(found)
    return "".join(f"{harmless(line)}\n" for line in lines)


def skipped_lines(found: Overlap) -> list[str]:
    return [f"skipped {each.place}: {each.reason}" for each in found.skipped]


def _conclusion(found: Overlap) -> list[str]:
    held_out, training = _extent(found.held_out, "held-out"), _extent(found.training, "training")
    failures = sum(each.is_failure for each in found.skipped)
    lead = f"{counted(failures, 'item')} could not be read in full. " * bool(failures)
    if copied := found.copied:
        total = sum(copied.values())
        kinds = ", ".join(f"{count:,} {kind}" for kind, count in copied.items())
        verb = "has" if total == 1 else "have"
        lines = [f"{lead}{total:,} of {held_out} {verb} a copy among {training}: {kinds}."]
    else:
        lines = [f"{lead}No copy of {held_out} was found among {training}."]
    if found.equal_by_chance:
        lines.append(
            f"Not counted: {counted(found.equal_by_chance, 'held-out item')} with an equal in "
            "training, but short or ordinary enough to be equal by chance."
        )
    return lines


def _extent(side: Extent, adjective: str) -> str:
    items = joined([counted(count, f"{adjective} {noun}") for noun, count in side.items.items()])
    if not 0 < len(side.columns) <= 4:
        return items
    return f"{items} ({', '.join(f'`{name}`' for name in side.columns)})"


def _as_csv(found: Overlap) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(_CSV_HEADER)
    for held_out, training, kind, similarity in found.pairs:
        ours, theirs = ((_inert(place.path), place.row) for place in (held_out, training))
        writer.writerow([*ours, *theirs, kind, similarity])
    return text.getvalue()


def _inert(path: str) -> str:
    """The same path, spelled so that a spreadsheet does not take it for a formula."""
    return f"./{path}" if path.startswith(("=", "+", "-", "@", "\t", "\r")) else path
