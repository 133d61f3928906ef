"""The JSON report. Every other format is drawn from this document, so all share its masking."""

from __future__ import annotations

import json
import math
import warnings
from collections import Counter
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from leakcheck.core import gate
from leakcheck.core.errors import describe
from leakcheck.core.version import __version__
from leakcheck.facts.findings import Finding, Severity
from leakcheck.output.locations import Presenter
from leakcheck.output.overview import overview

if TYPE_CHECKING:
    from leakcheck.core.places import Skipped
    from leakcheck.engine.result import Result
    from leakcheck.metrics.evaluation import ClaimCheck, Evaluation

SCHEMA_VERSION = 1
Document = dict[str, Any]


def render(result: Result) -> str:
    return dump(document(result, fixes=True))


def dump(data: object) -> str:
    return json.dumps(data, indent=2) + "\n"


def document(result: Result, *, brief: bool = False, fixes: bool = False) -> Document:
    """The JSON report. A `brief` one leaves out the models and tables, which lint formats omit.

    `fixes` take time to check, so they are only for a format that shows them.
    """
    show = Presenter(result)
    failures = set(result.failures)
    offered = _fixes(result, show) if fixes else {}
    report = {
        "schema_version": SCHEMA_VERSION,
        "version": __version__,
        "command": result.command,
        "summary": _summary(result),
        "findings": [
            {**_finding(finding, show), "fix": offered.get(finding.fingerprint)}
            for finding in result.findings
        ],
        "evaluations": [_evaluation(evaluation, show) for evaluation in result.evaluations],
        "skipped": [_listing(skip, skip in failures, show) for skip in result.skipped],
        "accepted": [{**_listing(skip, False, show), "by": by} for skip, by in result.accepted],
        "suppressed": [{**_finding(finding, show), "by": by} for finding, by in result.suppressed],
        "unchecked": [{"rule": rule, "reason": why} for rule, why in result.unchecked.items()],
        "disabled": sorted(set(result.disabled)),
        **({} if brief else overview(result, show)),
    }
    return {key: _plain(value) for key, value in report.items()}


def upgraded(report: Document) -> Document:
    """A stored report, with the fields that were added since it was written."""
    added: dict[str, Document] = {
        "skipped": {"kind": None, "source": None},
        "findings": {"group": None, "fix": None, "edit_at": None},
        "evaluations": {"other_readings": [], "threshold": None},
    }
    parts = {part: [fields | each for each in report[part]] for part, fields in added.items()}
    return {"accepted": [], "disabled": [], **report, **parts}


def _summary(result: Result) -> Document:
    counts = Counter(finding.severity for finding in result.findings)
    return {
        "files": len(result.files),
        "tables": len(result.table_paths),
        "models": len(result.models),
        "followed": sum(entry.followed for entry in result.models),
        **{f"{severity}s": counts[severity] for severity in Severity},
        "suppressed": len(result.suppressed),
        "skipped": len(result.skipped),
        "exit_status": result.exit_status,
    }


def _listing(skip: Skipped, is_failure: bool, show: Presenter) -> Document:
    return {
        "kind": skip.kind,
        **show.place(skip.place),
        # A line that could not be read as code may be anything, such as pasted data.
        **show.excerpt(skip.place, quote=skip.kind == "model"),
        "reason": skip.reason,
        "failure": is_failure,
    }


def _finding(finding: Finding, show: Presenter) -> Document:
    chart, edit_at = finding.chart, finding.edit_at
    return {
        "rule": finding.rule,
        "severity": str(finding.severity),
        "message": finding.message,
        "help": finding.help,
        **show.place(finding.place),
        **show.excerpt(finding.place),
        "edit_at": edit_at and {**show.place(edit_at), **show.excerpt(edit_at)},
        "columns": finding.columns,
        "evidence": finding.evidence,
        "trace": [show.step(*step) for step in finding.trace],
        "chart": chart and {**chart._asdict(), "bars": [bar._asdict() for bar in chart.bars]},
        "impact": finding.impact and asdict(finding.impact),
        "unmeasured": finding.unmeasured,
        "models": [show.place(place) for place in dict.fromkeys(m.place for m in finding.models)],
        "group": finding.group,
        "fingerprint": finding.fingerprint,
    }


def _fixes(result: Result, show: Presenter) -> dict[str, Document]:
    """By the fingerprints of their findings."""
    from leakcheck.output.diffs import fix_document

    try:
        offers = [offer for batch in result.fixes() for offer in batch.offers]
    except Exception as error:  # the findings hold, with fixes or without
        warnings.warn(f"no fixes are given: internal error: {describe(error)}", stacklevel=1)
        return {}
    return {finding.fingerprint: fix_document(offer, show) for finding, offer in offers}


def _evaluation(evaluation: Evaluation, show: Presenter) -> Document:
    return {
        **show.place(evaluation.place),
        "origin": evaluation.origin,
        "side": evaluation.side or None,
        "task": evaluation.task,
        "rows": evaluation.rows,
        "metrics": dict(evaluation.metrics),
        "intervals": dict(evaluation.intervals),
        "baseline": dict(evaluation.baseline),
        "claimed": dict(evaluation.claimed),
        "mismatches": [_comparison(each, show) for each in evaluation.mismatches],
        "other_readings": [_comparison(each, show) for each in evaluation.other_readings],
        "positive": evaluation.positive,
        "confusion": evaluation.confusion and evaluation.confusion._asdict(),
        "classes": [figures._asdict() for figures in evaluation.classes],
        "curve": [point._asdict() for point in evaluation.curve],
        "threshold": evaluation.threshold,
        "training": dict(evaluation.training),
        "remarks": [*evaluation.remarks, *(each.remark for each in evaluation.other_readings)],
    }


def _comparison(comparison: ClaimCheck, show: Presenter) -> Document:
    claim, recomputed, reading = comparison
    return {
        **show.place(claim.place),
        "metric": claim.metric,
        "claimed": claim.value,
        "recomputed": recomputed,
        "reading": reading or None,
    }


def _plain(value: Any) -> Any:
    """JSON's own types, with secrets masked. Rounding hides the last digits' run-to-run noise."""
    if isinstance(value, str):
        return gate.masked(str(value))
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float):
        return float(f"{value:.10g}") if math.isfinite(value) else None
    return value
