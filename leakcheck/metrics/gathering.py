"""Find the predictions, claims and stored outputs of a project, and recompute each."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from leakcheck.core.errors import InputError
from leakcheck.core.places import Place, Skipped
from leakcheck.core.slow_reads import SlowRead
from leakcheck.data.read.table_files import data_files, stamp
from leakcheck.facts import algebra
from leakcheck.facts.records import Facts, WrittenFile
from leakcheck.metrics.evaluation import Claim, Evaluation, PredictionOptions

if TYPE_CHECKING:
    from leakcheck.project.settings import EvaluationSettings
    from leakcheck.project.workspace import Workspace

_BASELINE_NAME = re.compile(r"baseline|dummy|majority|naive(?![ _]?bayes)", re.IGNORECASE)


def evaluate_file(
    path: Path, options: PredictionOptions | None = None, claims: Path | None = None
) -> Evaluation:
    """Every metric of a predictions file, against a file of claims. Raises `InputError`."""
    from leakcheck.metrics.predictions import evaluate_predictions

    evaluation = evaluate_predictions(path, options or PredictionOptions())
    return _against(evaluation, claims) if claims else evaluation


def gather_evaluations(
    facts: Facts, configured: Iterable[EvaluationSettings], workspace: Workspace
) -> tuple[list[Evaluation], list[Skipped]]:
    """A configured file that gives nothing is skipped as unreadable."""
    evaluations: list[Evaluation] = []
    skipped: list[Skipped] = []
    seen: set[Path] = set()
    for entry in configured:
        seen.update(path.resolve() for path in (entry.predictions, entry.claims) if path)
        options = PredictionOptions(*(getattr(entry, key) for key in PredictionOptions._fields))
        current = entry.predictions
        try:
            evaluations.append(_within(workspace, current, options))
            if entry.claims:
                current = entry.claims
                evaluations[-1] = _against(evaluations[-1], _readable(current, workspace))
        except InputError as error:
            skipped.append(_skip(current, error)._replace(unreadable=True))
    saved = [
        written
        for written in _saved_predictions(facts)
        if written.path not in seen and workspace.may_read(written.path) and written.path.exists()
    ]
    for written in saved:
        evaluations += _traced(written, facts, workspace, skipped)
    seen.update(path for written in saved for path in _claims_about(written, facts))
    scripts = {written.place.path for written in saved}
    reason = "its claims were not checked: name their predictions under `evaluations`"
    skipped += [
        Skipped("claim", Place(path), reason)
        for path in dict.fromkeys(f.path for f in facts.metric_files if f.place.path in scripts)
        if path not in seen and workspace.may_read(path) and path.exists()
    ]
    if facts.outputs:
        from leakcheck.metrics.stored_outputs import stored_evaluations

        def source_of(place: Place) -> str:
            cell = workspace.cell(place)
            return cell.source if cell else ""

        evaluations += stored_evaluations(facts, source_of)
    return evaluations, skipped


def unchecked_claims(evaluations: Sequence[Evaluation]) -> list[Skipped]:
    """The claims that no evaluation accepts or contradicts. No reason quotes the project's text."""

    def identity(claim: Claim) -> tuple[object, ...]:
        return claim.place, claim.keys, str(claim.value)

    settled = {identity(c.claim) for e in evaluations for c in (*e.accepted, *e.mismatches)}
    left = {identity(claim): claim for each in evaluations for claim in each.unchecked}
    alike = Counter((c.place, c.title, c.doubt) for key, c in left.items() if key not in settled)
    return [
        Skipped(
            "claim",
            place,
            f"the claimed {title} was not checked: {doubt}"
            + (f" ({count:,} claims)" if count > 1 else ""),
        )
        for (place, title, doubt), count in alike.items()
    ]


def _within(workspace: Workspace, path: Path, options: PredictionOptions) -> Evaluation:
    def compute() -> Evaluation:
        from leakcheck.metrics.predictions import evaluate_predictions

        return evaluate_predictions(path, options, workspace.may_read)

    stamps = stamp(data_files(_readable(path, workspace), workspace.may_read))
    return SlowRead(path, repr((path, options)), stamps, compute).answer()


def _against(evaluation: Evaluation, claims: Path) -> Evaluation:
    from leakcheck.metrics.claim_checks import with_claims
    from leakcheck.metrics.claim_files import read_claims

    return with_claims(evaluation, read_claims(claims))


def _readable(path: Path, workspace: Workspace) -> Path:
    if not workspace.may_read(path):
        raise InputError("it lies outside the project, the named paths and --data-dir")
    return path


def _skip(path: Path, error: InputError) -> Skipped:
    return Skipped("claim", Place(path), str(error).removeprefix(f"{path.name}: "))


def _saved_predictions(facts: Facts) -> Iterator[WrittenFile]:
    """The last write to each path decides what it holds."""
    last = {written.path: written for written in facts.written}
    return (written for written in last.values() if written.truth and written.prediction)


def _traced(
    written: WrittenFile, facts: Facts, workspace: Workspace, skipped: list[Skipped]
) -> Iterator[Evaluation]:
    model = written.model
    options = PredictionOptions(
        written.truth, written.prediction, task=model.task if model else None
    )
    try:
        evaluation = _within(workspace, written.path, options)
    except InputError as error:
        skipped.append(_skip(written.path, error))
        return
    names = f"{written.path.name} {model.estimator.name if model else ''}"
    evaluation = replace(evaluation, model=model, deliberate=bool(_BASELINE_NAME.search(names)))
    for path in _claims_about(written, facts):
        if workspace.may_read(path) and path.exists():
            try:
                evaluation = _against(evaluation, path)
            except InputError as error:
                skipped.append(_skip(path, error))
    yield evaluation


def _claims_about(written: WrittenFile, facts: Facts) -> list[Path]:
    """Metric files that can only be about these predictions: one model, scored on one row set."""
    model = written.model
    if model is None or sum(other.model is model for other in _saved_predictions(facts)) > 1:
        return []
    scored = [score.rows for score in model.held_out if not score.watched]
    if not all(algebra.same(rows, scored[0]) for rows in scored):
        return []
    is_alone = all(other is model or other.entry != model.entry for other in facts.models)
    return list(
        dict.fromkeys(
            file.path
            for file in facts.metric_files
            if file.model is model
            or (file.model is None and is_alone and file.place.path == written.place.path)
        )
    )
