"""Fixes that give a metric the right arguments."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from leakcheck.core.edits import Fix
from leakcheck.facts.findings import Finding
from leakcheck.facts.records import Score
from leakcheck.facts.terms import Call
from leakcheck.fixes.data_paths import ESTIMATOR_PACKAGES
from leakcheck.fixes.patches import Patch
from leakcheck.fixes.source_trees import SourceTrees
from leakcheck.fixes.syntax_forms import (
    NoFix,
    argument,
    method,
    need,
    receiver,
    required,
    variables,
)

_WITH_MARGINS = {*"SVC NuSVC LinearSVC SGDClassifier RidgeClassifier RidgeClassifierCV".split()}
_WITH_MARGINS |= {"Perceptron", "PassiveAggressiveClassifier"}
_WITH_NEITHER = {
    "VotingClassifier",
    "OutputCodeClassifier",
    "OneVsOneClassifier",
    "NearestCentroid",
}
_WITH_NEITHER |= {"MultiOutputClassifier", "ClassifierChain"}
_PREDICTIONS = ("y_pred", "y_score", "y_proba", "probas_pred")


def swap(finding: Finding, code: SourceTrees) -> Iterator[Fix]:
    call, patch = code.at(finding.place, ast.Call), Patch(code)
    need(code.is_call(call, "sklearn"))
    first = required(ast.expr, argument(call, 0, "y_true"))
    second = required(ast.expr, argument(call, 1, *_PREDICTIONS))
    patch.replace(first, code.text(second))
    patch.replace(second, code.text(first))
    yield patch.titled("Pass the truth first, and the predictions second")


def pass_scores(finding: Finding, code: SourceTrees) -> Iterator[Fix]:
    """These metrics take classes only if there are two, so the second one's score is enough."""
    call, patch = code.at(finding.place, ast.Call), Patch(code)
    need(code.is_call(call, "sklearn"))
    if code.is_call(call, "sklearn", "make_scorer"):
        patch.set_arguments(call, {"response_method": patch.quoted(_scoring_method(finding), call)})
        yield patch.titled("Let the scorer ask for scores")
        return
    need(not argument(call, None, "pos_label"))
    given = required(ast.expr, argument(call, 1, *_PREDICTIONS))
    classes = code.resolved(given)
    scores = _scores_behind(classes, finding, patch, code)
    if code.appearances(classes) in ([classes], [given]):
        patch.replace(classes, scores)
    else:  # other metrics go on needing the classes
        need(code.scope(classes) is code.scope(call))
        need(code.is_untouched(variables(classes), classes, call))
        need(variables(given).isdisjoint(variables(classes)))
        patch.replace(given, scores)
    yield patch.titled("Pass scores in place of classes")


def _scores_behind(classes: ast.expr, finding: Finding, patch: Patch, code: SourceTrees) -> str:
    match classes:
        case ast.Compare(scores, [ast.Gt() | ast.GtE()]):
            return patch.rendered(scores, {})
        case ast.Call(args=[inner, *_]) if code.is_call(classes, "numpy", "where"):
            need([ast.unparse(each) for each in classes.args[1:]] == ["1", "0"])
            return _scores_behind(inner, finding, patch, code)
        case ast.Call(args=[scores]) if code.is_call(classes, "numpy", "round", "rint"):
            return patch.rendered(scores, {})
        case ast.Call() if method(classes) == "astype":
            return _scores_behind(receiver(classes), finding, patch, code)
        case ast.Call(args=[]) if method(classes) == "round":
            return patch.rendered(receiver(classes), {})
        case ast.Call(args=[rows], keywords=[]) if method(classes) == "predict":
            name = _scoring_method(finding)
            asked = f"{patch.rendered(receiver(classes), {})}.{name}({patch.rendered(rows, {})})"
            return asked + "[:, 1]" * (name == "predict_proba")
    raise NoFix


def _scoring_method(finding: Finding) -> str:
    """One that all of its models surely have."""
    methods = {"predict_proba", "decision_function"}
    if isinstance(finding.cause, Score) and finding.cause.metric == "log_loss":
        methods.remove("decision_function")
    for model in finding.models:
        need(model.estimator.name.partition(".")[0] in ESTIMATOR_PACKAGES)
        parts = list(_parts(model.estimator))
        need(not any(part.short_name in _WITH_NEITHER for part in parts))
        has_margins = (
            part.short_name in _WITH_MARGINS and part.kwargs.get("probability") is not True
            for part in parts
        )
        is_plain = model.estimator.short_name != "CalibratedClassifierCV"
        methods &= {"decision_function" if any(has_margins) and is_plain else "predict_proba"}
    need(methods)
    return methods.pop()


def _parts(value: object) -> Iterator[Call]:
    """A pipeline or a search holds its estimator among its arguments."""
    if isinstance(value, Call):
        yield value
        value = [*value.args, *value.kwargs.values()]
    for item in value if isinstance(value, list | tuple) else ():
        yield from _parts(item)
