"""The metrics that scikit-learn's `scoring` asks for."""

from __future__ import annotations

from leakcheck.facts.terms import Call
from leakcheck.flow.running.handlers import declaration_of, function_named
from leakcheck.flow.state.plain_data import call_of
from leakcheck.flow.state.values import Library, LibraryObject, Map, Seq, Value


def scoring_metrics(scoring: Value) -> list[tuple[str, Call | None, str]]:
    """The metrics that a `scoring` argument asks for, each with the method that it calls."""
    if isinstance(scoring, Map | Seq):
        members = scoring.items.values() if isinstance(scoring, Map) else scoring.items
        return [
            m
            for member in members
            if not isinstance(member, Map | Seq)
            for m in scoring_metrics(member)
        ]
    if isinstance(scoring, LibraryObject) and isinstance(
        scorer := scoring.option(0, "score_func"), Library
    ):
        call = call_of(scorer.name, (), scoring.kwargs)
        return [(declaration_of(scorer.name).metric or "other", call, response_method(scoring))]
    if not isinstance(scoring, str):
        return [("default" if scoring is None else "other", None, "")]
    name, _, average = scoring.removeprefix("neg_").rpartition("_")
    if average not in ("macro", "micro", "weighted"):
        name, average = scoring.removeprefix("neg_"), ""
    names = [f"sklearn.metrics.{name}{suffix}" for suffix in ("", "_score", "_loss")]
    known = next(filter(function_named, names), names[0])
    call = Call(known, (), {"average": average} if average else {})
    metric = declaration_of(known).metric or "other"
    ranks = metric in ("roc_auc", "average_precision", "log_loss")
    return [(metric, call, "predict_proba" if ranks else "")]


def response_method(scorer: LibraryObject) -> str:
    options = scorer.kwargs
    if scorer.args[2:] or any(options.get(name) for name in ("needs_proba", "needs_threshold")):
        return ""
    asked = options.get("response_method") or "predict"
    return asked if isinstance(asked, str) else ""
