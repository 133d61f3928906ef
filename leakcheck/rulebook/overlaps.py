"""What the data says about held-out rows: copies on both sides, and periods that overlap."""

from __future__ import annotations

from collections.abc import Iterator

from leakcheck.core.places import Place
from leakcheck.data.dataset import Dataset, Holdout
from leakcheck.data.item_copies import ItemCopies
from leakcheck.data.scan.scan_records import Copies
from leakcheck.facts.findings import Bar, Chart, Finding, Severity, TraceStep, listed
from leakcheck.facts.records import Model, Score
from leakcheck.facts.rows import Resample
from leakcheck.facts.traces import trace_of

_SERIOUS_SHARE = 0.01
# Real tables have a handful of duplicates, which move no score. Rows that differ in their keys are
# more often truly apart, so it takes more of those.
_FEWEST_DUPLICATES = 10
_LEAST_IDENTICAL, _LEAST_ALIKE = 0.005, 0.02


def shared_rows(dataset: Dataset) -> Iterator[Finding]:
    """Held-out rows, from another file or under another flag, that training has too."""
    for holdout in dataset.holdouts:
        copies = holdout.comparison.copies
        if not copies.total or _may_differ_in_label(dataset, copies):
            continue
        held, trained = holdout.pairing.test.table.path, dataset.path
        ours, theirs = (f"`{held.name}`", f"`{trained.name}`")
        if held.name == trained.name and held != trained:
            ours, theirs = (f"`{path.parent.name}/{path.name}`" for path in (held, trained))
        counted = f"{copies.total:,} of the {copies.rows:,}"
        verb = "is a copy of a" if copies.total == 1 else "are copies of"
        rows = "row" if copies.total == 1 else "rows"
        yield Finding(
            f"{counted} held-out rows of {ours} {verb} training {rows}"
            if held == trained
            else f"{counted} rows of {ours} {verb} {rows} of {theirs}",
            "remove them from the held-out rows, or drop duplicates before you split",
            holdout.place,
            dataset.holdout_trace(holdout, "these held-out rows repeat training rows"),
            evidence=(*_kinds(copies), _examples(copies, "" if held == trained else theirs)),
            chart=_chart("Held-out rows", "also in training", copies.total, copies.rows),
            models=holdout.models,
            cause=holdout,
            severity=_severity(copies.total, copies.rows),
        )


def split_duplicates(dataset: Dataset) -> Iterator[Finding]:
    """Duplicates inside one table, which a random split deals to both sides."""
    copies = dataset.duplicates
    if not copies or not are_too_many(copies) or _may_differ_in_label(dataset, copies):
        return
    for place, scored in _random_splits(dataset).items():
        model, score = scored[0]
        if not copies.swapped and any(each.adds for each in score.rows.events(Resample)):
            continue  # that makes far more copies, and has its own rule
        subset = ", ignoring those columns," if copies.relabelled and copies.ignored else ""
        yield Finding(
            f"{copies.total:,} of the {copies.rows:,} rows of `{dataset.path.name}` repeat another "
            "row, and a random split puts copies on both sides",
            f"keep each pair once, with {listed(copies.swapped)} in order, before the split"
            if copies.swapped
            else "give each row and its copies one group, and split by group"
            if copies.near
            else f"call `drop_duplicates`{subset} before the split",
            place,
            trace_of(
                model, TraceStep(place, "the copies are dealt to both sides here"), score=score
            ),
            evidence=(*_kinds(copies), _examples(copies, "")),
            chart=_chart("Rows of the table", "repeat another", copies.total, copies.rows),
            models=tuple(dict.fromkeys(model for model, _ in scored)),
            cause=copies,
            severity=_severity(copies.total, copies.rows) if _has_key(copies) else Severity.WARNING,
        )


def _has_key(copies: Copies) -> bool:
    """Whether an identifier shows that the equal rows are one thing, and not two of one kind."""
    return bool(copies.ignored) and 2 * copies.identical >= copies.total


def copied_items(found: ItemCopies) -> Finding:
    """Texts or pictures with a copy in training, or in the collection that is split at random."""
    tally, (model, score) = found.tally, found.scored[0]
    trained, held = (f"`{tally.sides[at]}`" for at in (0, -1))
    nouns, counted = f"{tally.medium}s", f"{found.total:,} of the {tally.items:,}"
    copy = "a copy" if found.proved else "a likely paraphrase"
    if found.is_within:
        message = (
            f"{counted} {nouns} of {held} repeat another, "
            "and a random split puts copies on both sides"
        )
        advice = "remove the repeats before the split, or keep each with its copies on one side"
        note, title, copied = "the copies are dealt to both sides here", "All", "repeat another"
    else:
        training = "training" if held == trained else trained
        verb = "has" if found.total == 1 else "have"
        message = f"{counted} held-out {nouns} of {held} {verb} {copy} in {training}"
        advice = "remove them from one side; `leakcheck overlap TRAIN TEST` lists every pair"
        note, title, copied = f"these held-out {nouns} have copies", "Held-out", "also in training"
    kinds = ", ".join(f"{count:,} {kind}" for kind, count in tally.copied.items())
    pairs = "; ".join(f"`{ours}` repeats `{theirs}`" for ours, theirs in tally.pairs)
    return Finding(
        message,
        advice,
        found.place,
        trace_of(model, TraceStep(found.place, note), score=score),
        evidence=(
            kinds + (f", in {listed(tally.columns)}" if tally.columns else ""),
            *([f"{'the first: ' * (found.total > len(tally.pairs))}{pairs}"] if pairs else []),
        ),
        chart=_chart(f"{title} {nouns}", copied, found.total, tally.items),
        models=tuple(dict.fromkeys(model for model, _ in found.scored)),
        cause=found,
        severity=_severity(found.proved, tally.items),
    )


def are_too_many(duplicates: Copies) -> bool:
    return duplicates.total >= _FEWEST_DUPLICATES and (
        duplicates.identical >= _LEAST_IDENTICAL * duplicates.rows
        or duplicates.total >= _LEAST_ALIKE * duplicates.rows
    )


def _may_differ_in_label(dataset: Dataset, copies: Copies) -> bool:
    """A label that is not known may come from the very columns that were ignored."""
    return not dataset.target and 2 * copies.identical < copies.total


def _severity(copies: int, total: int) -> Severity:
    return Severity.ERROR if copies >= _SERIOUS_SHARE * total else Severity.WARNING


def overlapping_periods(dataset: Dataset) -> Iterator[Finding]:
    """Training times that pass held-out times, where `time` is declared."""
    if not dataset.time:
        return
    advice = f"sort by `{dataset.time}`, train on the earlier rows and hold out the later ones"
    for holdout in filter(_is_by_time, dataset.holdouts):
        periods = holdout.comparison.periods
        if periods and periods.late:
            first = ", ".join(f"{row:,}" for row in periods.first_late)
            yield Finding(
                f"{periods.late:,} of the {periods.dated:,} training rows come after the earliest "
                f"held-out `{dataset.time}`",
                advice,
                holdout.place,
                dataset.holdout_trace(holdout, "the held-out period starts before training ends"),
                evidence=(f"the first of them in `{dataset.path.name}`: {first}",),
                models=holdout.models,
            )
    for place, scored in _random_splits(dataset).items():
        model, score = scored[0]
        yield Finding(
            f"rows are split at random, so training times pass the held-out `{dataset.time}`",
            advice,
            place,
            trace_of(model, TraceStep(place, "the rows are shuffled and split here"), score=score),
            models=tuple(dict.fromkeys(model for model, _ in scored)),
            cause=dataset.time,
        )


def _is_by_time(holdout: Holdout) -> bool:
    """Sides that share no entity are split by whole unit, and their periods may overlap."""
    known = holdout.comparison.known_entities
    return not known or any(known.values())


def _random_splits(dataset: Dataset) -> dict[Place, list[tuple[Model, Score]]]:
    found: dict[Place, list[tuple[Model, Score]]] = {}
    for model, score, division in dataset.random_splits():
        found.setdefault(division.place, []).append((model, score))
    return found


def _kinds(copies: Copies) -> list[str]:
    differing = f"{listed(copies.ignored[:4])}, " if copies.ignored else ""
    kinds = {
        "equal in every column": copies.identical,
        f"equal but for {differing}letter case or spacing": copies.relabelled,
        "equal but for rounding or a tiny jitter": copies.near,
        f"the same pair and label, with {listed(copies.swapped)} swapped": copies.mirrored,
    }
    chance = f"about {copies.by_chance:,}" if copies.by_chance else "none"
    found = [f"{count:,} {kind}" for kind, count in kinds.items() if count]
    return [f"{'; '.join(found)}; chance would give {chance}"]


def _examples(copies: Copies, other_table: str) -> str:
    rows, originals = (", ".join(map(str, side)) for side in zip(*copies.pairs, strict=True))
    where = f" of {other_table}" if other_table else ""
    if len(copies.pairs) == 1:
        return f"row {rows} repeats row {originals}{where}"
    first = "the first: " if copies.total > len(copies.pairs) else ""
    return f"{first}rows {rows} repeat rows {originals}{where}"


def _chart(title: str, copied: str, copies: int, total: int) -> Chart:
    parts = {copied: copies, "the others": total - copies}
    return Chart(title, tuple(Bar(name, rows / total, rows) for name, rows in parts.items()))
