"""Evaluations from a notebook's stored outputs, each with the claims that are surely about it."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

from leakcheck.core.places import Place
from leakcheck.facts import algebra
from leakcheck.facts.records import Facts, Model, Score, ShownOutput
from leakcheck.metrics.claim_checks import with_claims
from leakcheck.metrics.claim_names import is_plain, side_of
from leakcheck.metrics.claims import is_value, read_claim
from leakcheck.metrics.counts import evaluate_tallies
from leakcheck.metrics.evaluation import Claim, Evaluation
from leakcheck.metrics.printed import PrintedTable, printed_claims, printed_tables

MAX_TABLES_PER_CELL = 50
MATRIX, REPORT = "confusion matrix", "classification report"
_CALLS = {MATRIX: "confusion_matrix", REPORT: "classification_report"}
_NOT_MEANT_TO_SCORE = re.compile(
    r"dummy|majority|naive[ _](?!bayes)|(?:null|random|constant|zero)[ _](?:model|guess|pred)"
    r"|np\.(?:zeros|ones|full)|k-?means|cluster|\.labels_\b",
    re.IGNORECASE,
)
_OWN_THRESHOLD = re.compile(r"thresh|cut_?off|[<>]=? *0?\.\d|binarize", re.IGNORECASE)
_GIVEN = re.compile(r"(?:score|evaluate|confusion_matrix|classification_report)\(([^)]{0,200})")
_NEED_A_MATRIX = ("mcc", "kappa", "specificity")
_SWAPPED = {"precision": "recall", "recall": "precision", "specificity": "precision"}


class _Cell(NamedTuple):
    output: ShownOutput
    source: str


def stored_evaluations(facts: Facts, source_of: Callable[[Place], str]) -> list[Evaluation]:
    owners = {score: model for model in facts.models for score in model.scores}
    evaluations: list[Evaluation] = []
    notebooks = (list(own) for _, own in groupby(facts.outputs, lambda output: output.place.path))
    # Asking for a cell's source reads and parses its whole notebook.
    for outputs in (each for each in notebooks if any(map(_may_hold_table, each))):
        cells = [_Cell(output, source_of(output.place)) for output in outputs]
        found = [
            _cell_evaluations(cell, cells[index - 1].source if index else "", owners)
            for index, cell in enumerate(cells)
        ]
        for index, ours in enumerate(found):
            bare = [i for i in (index - 1, index + 1) if 0 <= i < len(cells) and not found[i]]
            for evaluation in _with_claims(ours, cells[index], [cells[i] for i in bare], owners):
                evaluations.append(evaluation)
    return _without_repeats(evaluations)


def _may_hold_table(output: ShownOutput) -> bool:
    return "]]" in output.text or "f1-score" in output.text


def _cell_evaluations(cell: _Cell, before: str, owners: dict[Score, Model]) -> list[Evaluation]:
    text = cell.output.text
    if not _may_hold_table(cell.output):
        return []
    tables = [
        table
        for table in printed_tables(text)[:MAX_TABLES_PER_CELL]
        if sum(bool(tally.rows) for tally in table.tallies) > 1
    ]
    reports = [table for table in tables if not table.confusion]
    evaluations = []
    for table in tables:
        if table.confusion is None:
            evaluations.append(_evaluate(table, cell, before, owners))
        elif _is_confusion(table, cell, before) or any(_same_rows(table, r) for r in reports):
            evaluations.append(_evaluate(_labelled(table, reports), cell, before, owners))
    return _without_repeats(evaluations)


def _is_confusion(table: PrintedTable, cell: _Cell, before: str) -> bool:
    if re.search(r"multilabel_confusion|normalize *=", cell.source):
        return False
    if "confusion" in table.heading.lower() or "confusion_matrix(" in cell.source:
        return True
    if any(score.metric == _CALLS[MATRIX] for score in cell.output.scores):
        return True
    # The cell may only show a variable that the one before it computed.
    names = re.findall(r"^(\w+) *= *[\w.]*confusion_matrix\(", before, re.MULTILINE)
    return any(cell.source.strip() in (name, f"print({name})") for name in names)


def _same_rows(first: PrintedTable, second: PrintedTable) -> bool:
    return [tally.rows for tally in first.tallies] == [tally.rows for tally in second.tallies]


def _labelled(matrix: PrintedTable, reports: Sequence[PrintedTable]) -> PrintedTable:
    """A matrix names no classes, but a report of the same rows does."""
    report = next((report for report in reports if _same_rows(matrix, report)), None)
    if report is None or matrix.confusion is None:
        return matrix
    labels = tuple(tally.label for tally in report.tallies)
    tallies = [t._replace(label=label) for t, label in zip(matrix.tallies, labels, strict=True)]
    return matrix._replace(tallies=tallies, confusion=matrix.confusion._replace(labels=labels))


def _evaluate(
    table: PrintedTable, cell: _Cell, before: str, owners: dict[Score, Model]
) -> Evaluation:
    origin = MATRIX if table.confusion else REPORT
    calls = [score for score in cell.output.scores if score.metric == _CALLS[origin]]
    score = calls[0] if calls and _one_subject(calls, owners) else None
    model = owners.get(score) if score else None
    place = _place_of(_CALLS[origin], cell)
    evaluation = evaluate_tallies(place, origin, table.tallies, table.confusion)
    context = f"{model.estimator.name if model and model.family else before}\n{cell.source}"
    evaluation = replace(
        evaluation,
        side=side_of(table.heading),
        deliberate=bool(_NOT_MEANT_TO_SCORE.search(f"{context}\n{table.heading}")),
        slack=3 * table.rounding,
        model=model,
        score=score,
    )
    if origin == REPORT and len(table.tallies) > 2:
        evaluation = _without_mistakes(evaluation)
    stated = table.accuracy and read_claim(["accuracy"], table.accuracy, place)
    return with_claims(evaluation, [stated]) if stated else evaluation


def _without_mistakes(evaluation: Evaluation) -> Evaluation:
    """A report does not say how often a class that is never found was predicted."""
    kept = [name for name in evaluation.metrics if name not in _NEED_A_MATRIX]
    return replace(
        evaluation,
        metrics={name: evaluation.metrics[name] for name in kept},
        intervals={name: evaluation.intervals[name] for name in kept},
        baseline={name: evaluation.baseline[name] for name in kept},
    )


def _place_of(word: str, cell: _Cell) -> Place:
    """The cell's first line that holds the word, imports and comments aside."""
    lines = [line.lower().strip() for line in cell.source.splitlines()]
    numbers = [
        number
        for number, line in enumerate(lines, 1)
        if word.lower() in line and not line.startswith(("#", "from ", "import "))
    ]
    place = cell.output.place
    return Place(place.path, numbers[0] if numbers else 1, place.cell)


def _one_subject(scores: Sequence[Score], owners: dict[Score, Model]) -> bool:
    """Whether all of them are of one model on the same rows."""
    return all(
        owners.get(score) is owners.get(scores[0]) and algebra.same(score.rows, scores[0].rows)
        for score in scores[1:]
    )


def _with_claims(
    evaluations: list[Evaluation], cell: _Cell, neighbours: list[_Cell], owners: dict[Score, Model]
) -> Iterator[Evaluation]:
    for evaluation in evaluations:
        claims = _claims_in(cell)
        is_sure = len(evaluations) == 1 and _is_about_one_thing(cell, claims, owners)
        chosen = [_tied(evaluation, claim, is_sure) for claim in claims]
        for other in neighbours if len(evaluations) == 1 else ():
            if _scores_the_same(evaluation, cell, other, owners):
                chosen += [_tied(evaluation, claim, True) for claim in _claims_in(other)]
        stated = {mismatch.claim.metric for mismatch in evaluation.mismatches}
        chosen = [c for c in chosen if c.side not in ("train", "other") and c.metric not in stated]
        yield with_claims(_either_orientation(evaluation), chosen)


def _either_orientation(evaluation: Evaluation) -> Evaluation:
    """Truth and prediction are often passed the wrong way round."""
    alternatives = dict(evaluation.alternatives)
    for name, other in _SWAPPED.items():
        swapped = evaluation.alternatives[other].items()
        alternatives[name] = {
            **alternatives[name],
            **{f"for {other} {reading}": value for reading, value in swapped},
        }
    return replace(evaluation, alternatives=alternatives)


def _claims_in(cell: _Cell) -> list[Claim]:
    claims = printed_claims(cell.output.text, cell.output.place)
    if not claims and len(cell.output.scores) == 1:
        bare = re.sub(r"^np\.float\d\d\((.*)\)$", r"\1", cell.output.text.strip()[:60])
        if bare and is_value(bare) and len(cell.source.strip().splitlines()) <= 2:
            claim = read_claim([cell.output.scores[0].metric], bare, cell.output.place)
            claims = [claim] if claim and claim.metric else []
    # Code cuts digits off as often as it rounds them.
    return [c._replace(place=_place_of(c.name, cell), rounding=2 * c.rounding) for c in claims]


def _tied(evaluation: Evaluation, claim: Claim, is_sure: bool) -> Claim:
    """Only a claim that is surely about the evaluation can be contradicted by it."""
    same_side = claim.side in ("", evaluation.side or "test") and evaluation.side != "train"
    is_computed = claim.metric in evaluation.metrics
    if is_computed and not claim.doubt and not (is_sure and same_side and is_plain(claim.name)):
        doubt = f"it differs from that {evaluation.where}, but may be about other predictions"
        claim = claim._replace(doubt=doubt)
    return claim._replace(side="") if claim.side == "validation" else claim


def _is_about_one_thing(cell: _Cell, claims: list[Claim], owners: dict[Score, Model]) -> bool:
    held_out = [c.metric for c in claims if c.side not in ("train", "other") and not c.doubt]
    if len(set(held_out)) < len(held_out) or _OWN_THRESHOLD.search(cell.source):
        return False
    tabled = {*_CALLS.values(), "default", *held_out}
    scores = [score for score in cell.output.scores if score.metric in tabled]
    return _one_subject(scores, owners) if scores else _compares_one_pair(cell.source)


def _compares_one_pair(source: str) -> bool:
    """For a model that was not followed: whether every metric is given the same two variables."""
    pairs = {frozenset(given.replace(" ", "").split(",")[:2]) for given in _GIVEN.findall(source)}
    names = {name for pair in pairs for name in pair}
    if len(pairs) != 1 or not all(map(str.isidentifier, names)):
        return False
    assigned = re.findall(r"^[ \t]*(\w+) *=", source, re.MULTILINE)
    return all(assigned.count(name) < 2 for name in names)


def _scores_the_same(
    evaluation: Evaluation, cell: _Cell, other: _Cell, owners: dict[Score, Model]
) -> bool:
    """Whether a neighbouring cell, in the same run, scores the same predictions."""
    counts = cell.output.execution_count, other.output.execution_count
    if counts[0] is not None and counts[1] is not None and abs(counts[0] - counts[1]) != 1:
        return False
    if _OWN_THRESHOLD.search(cell.source + other.source):
        return False
    if evaluation.score and other.output.scores:
        return _one_subject([evaluation.score, *other.output.scores], owners)
    if any(re.search(r"\.(?:fit|predict\w*)\(", c.source) for c in (cell, other)):
        return False
    return bool(_GIVEN.search(other.source)) and _compares_one_pair(
        f"{cell.source}\n{other.source}"
    )


def _without_repeats(evaluations: list[Evaluation]) -> list[Evaluation]:
    """A matrix and a report of the same predictions are one evaluation: the exact one stays."""
    kept: list[Evaluation] = []
    for evaluation in evaluations:
        last = kept[-1] if kept else None
        if last is None or last.origin == evaluation.origin or not _are_twins(last, evaluation):
            kept.append(evaluation)
            continue
        matrix, report = (last, evaluation) if last.origin == MATRIX else (evaluation, last)
        wrong = {mismatch.claim.metric: mismatch for mismatch in report.mismatches}
        wrong |= {mismatch.claim.metric: mismatch for mismatch in matrix.mismatches}
        claimed = {**report.claimed, **matrix.claimed}
        kept[-1] = replace(
            matrix,
            claimed=claimed | {name: mismatch.claim.value for name, mismatch in wrong.items()},
            mismatches=tuple(wrong.values()),
            accepted=tuple(dict.fromkeys((*matrix.accepted, *report.accepted))),
            unchecked=(*matrix.unchecked, *report.unchecked),
            side=matrix.side or report.side,
            deliberate=matrix.deliberate or report.deliberate,
        )
    return kept


def _are_twins(first: Evaluation, second: Evaluation) -> bool:
    reach = first.slack + second.slack
    return (
        first.place.path == second.place.path
        and first.rows == second.rows
        and len(first.classes) == len(second.classes)
        and all(
            abs(ours.f1 - theirs.f1) <= reach
            for ours, theirs in zip(first.classes, second.classes, strict=True)
        )
    )
