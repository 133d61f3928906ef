"""What a scan left unchecked, because a table is past a limit or its label is in doubt."""

from __future__ import annotations

from collections.abc import Iterator

from leakcheck.data.columns.column_verdicts import Kind, Mechanism, Verdicts
from leakcheck.data.columns.cuts import MOST_CLASSES
from leakcheck.data.columns.leaks import MOST_FORMULAS
from leakcheck.data.columns.quality import MOST_DATES
from leakcheck.data.scan.sampling import MOST_CLASSES_KEPT
from leakcheck.data.scan.scanning import Scan
from leakcheck.data.scan.summaries import MOST_CLASSES_COUNTED


def of_columns(found: Scan, verdicts: Verdicts) -> Iterator[str]:
    if sum(column.kind is Kind.DATE for column in verdicts.columns) > MOST_DATES:
        yield f"the order of dates was checked among {MOST_DATES} of its date columns only"
    if sum(leak.mechanism is Mechanism.ARITHMETIC for leak in verdicts.leaks) >= MOST_FORMULAS:
        yield f"the search for formulas that give the label stopped at {MOST_FORMULAS} of them"
    for word, rows in sorted(found.read_as_missing.items()):
        yield (
            f"`{verdicts.label}` is `{word}` in {rows:,} of {len(found):,} rows, which were read "
            "as having no label; if it is a class, rename it or read with "
            "`keep_default_na=False`, and if not, drop those rows or name it in `na_values`"
        )
    label = next((column for column in verdicts.columns if column.name == verdicts.label), None)
    if label and not verdicts.task:
        values = "fewer than two values" if label.kind is Kind.CONSTANT else "free text"
        yield f"no column was judged against the label `{label.name}`, since it holds {values}"
    elif label and verdicts.task == "classification":
        yield from _of_classes(found, label.name, len(found.classes) or label.distinct)


def _of_classes(found: Scan, label: str, classes: int) -> Iterator[str]:
    if classes > MOST_CLASSES:
        yield (
            f"`{label}` has over {MOST_CLASSES} classes, so thresholds and pure slices that give "
            "it away were not sought"
        )
    if classes > MOST_CLASSES_KEPT and len(found.sample) < len(found):
        yield (
            f"`{label}` has over {MOST_CLASSES_KEPT} classes, so its rare classes may be missing "
            f"from the {len(found.sample):,} of {len(found):,} rows that were judged"
        )
    if not found.classes:
        yield f"`{label}` has over {MOST_CLASSES_COUNTED:,} classes, so they were not counted"


def of_copies(held: Scan, trained: Scan) -> Iterator[str]:
    """Near copies need two measures, so a table with fewer loses nothing."""
    sides = {"rows": held} if held is trained else {"held-out rows": held, "training rows": trained}
    for rows, found in sides.items():
        if found.plan.has_near_copies and found.near_rows < len(found):
            yield (
                f"near copies were sought in the first {found.near_rows:,} of "
                f"{len(found):,} {rows} only; equal rows were sought in all"
            )
