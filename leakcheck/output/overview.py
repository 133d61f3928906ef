"""The parts of the JSON report that say what was looked at: models, tables and clean results."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from leakcheck.core.places import Place
from leakcheck.facts.mentions import model_name
from leakcheck.output.stages import stages_of

if TYPE_CHECKING:
    from leakcheck.data.dataset import Dataset
    from leakcheck.engine.result import Coverage, Result
    from leakcheck.output.locations import Presenter
    from leakcheck.replay.model_scores import ModelScores


def overview(result: Result, show: Presenter) -> dict[str, Any]:
    fits = [each.model.place if each.model else None for each in result.evaluations]
    return {
        "project": _title(result),
        "models": [_model(coverage, fits, show) for coverage in result.models],
        "tables": [_table(dataset, show) for dataset in result.tables],
        "verified": [
            {"rule": rule, "statement": statement, "places": [show.place(at) for at in places]}
            for rule, statement, places in result.verified
        ],
        "credits": [
            {"path": show.path(table), "column": column, "evidence": evidence}
            for table, column, evidence in result.credits
        ],
    }


def _title(result: Result) -> str:
    """The root's name, then the way to the folder that holds all that was checked."""
    root = result.root
    checked = (*result.files, *result.table_paths, *(e.place.path for e in result.evaluations))
    folders = {path.parent for path in checked if path.is_relative_to(root)} or {root}
    return Path(os.path.commonpath(list(folders))).relative_to(root.parent).as_posix()


def _model(coverage: Coverage, fits: list[Place | None], show: Presenter) -> dict[str, Any]:
    """`fits` has the place of each evaluation's model."""
    model, scores = coverage.model, coverage.scores
    features = model.features
    is_counted = features.columns and not features.rest and all(c.sure for c in features.columns)
    return {
        **show.place(model.place),
        "estimator": model_name(model),
        "task": model.task,
        "label": model.label.name if model.label else None,
        "features": len(features.columns) if is_counted else None,
        "unfollowed": model.unfollowed,
        "lost_at": show.place(model.gaps[0].place) if model.gaps else None,
        "findings": [finding.fingerprint for finding in coverage.findings],
        "evaluations": [index for index, fit in enumerate(fits) if fit == model.place],
        "score": _score(scores) if scores and scores.as_written is not None else None,
        "unmeasured": scores.unmeasured if scores else None,
        "stages": [
            {
                "kind": stage.kind,
                "names": stage.names,
                **show.place(stage.place or Place(model.place.path)),
                "findings": [finding.fingerprint for finding in stage.findings],
            }
            for stage in stages_of(model, coverage.findings)
        ],
    }


def _score(scores: ModelScores) -> dict[str, Any]:
    return {
        "metric": scores.metric,
        "as_written": scores.as_written,
        "corrected": scores.corrected,
        "noise": scores.noise,
        "baseline": scores.baseline,
        "training": scores.training,
        "test_rows": scores.test_rows,
        "substitutions": list(scores.substitutions),
    }


def _table(dataset: Dataset, show: Presenter) -> dict[str, Any]:
    return {
        "path": show.path(dataset.path),
        "rows": dataset.rows,
        "columns": len(dataset.dtypes) or None,
        "target": dataset.target,
        "from_profile": dataset.from_profile_file,
    }
