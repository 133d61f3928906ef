"""Corrections that keep the fit, and change what the metric is given."""

from __future__ import annotations

from collections.abc import Iterable

from leakcheck.data.assembly.pandas_calls import Refused
from leakcheck.facts import recipes
from leakcheck.facts.recipes import Recipe
from leakcheck.facts.records import Model, Score
from leakcheck.facts.scales import Rescaling, net
from leakcheck.facts.terms import OPERATORS
from leakcheck.replay.programs import Program, but, then
from leakcheck.replay.training_executor import SCORES

_INVERSES = {"numpy.log": "numpy.exp", "numpy.log1p": "numpy.expm1", "numpy.sqrt": "numpy.square"}
_SCALINGS = ("transform()", "fit_transform()")


def from_scores(program: Program, score: Score) -> Program:
    if len(responses := program.responses) != 1:
        raise Refused("its score is not of one table's predictions")
    method = "predict_proba()" if score.metric == "log_loss" else SCORES
    return program._replace(predicted=but(responses[0], method))


def on_one_scale(program: Program, model: Model, score: Score) -> Program:
    """Both sides on the label's original scale."""
    compared = score.compared
    if not compared or not compared.truth or not model.scale:
        raise Refused("the scale of its label is not known")
    predicted = _undone(
        program.predicted, (*model.scale.history, *compared.output.history), program
    )
    return Program(program.fit, _undone(program.truth, compared.truth.history, program), predicted)


def _undone(values: Recipe, history: Iterable[Rescaling], program: Program) -> Recipe:
    for rescaling in reversed(net(history) or ()):
        made = (step for step in program.steps if step.place == rescaling.place)
        step = next((step for step in made if step.op in (*_INVERSES, *_SCALINGS)), None)
        # An offset, as in `log(y + 1)`, would be left in.
        if step is None or any(each.op in OPERATORS for each in step.inputs[-1].line):
            raise Refused(f"the change of scale at line {rescaling.place.line} cannot be undone")
        if step.op in _INVERSES:
            values = then(values, _INVERSES[step.op])
        else:
            column = then(then(values, "numpy.asarray"), "reshape()", -1, 1)
            given = (step.inputs[0], column)
            values = recipes.composed("inverse_transform()", given, {}, step.place, column)
    return values
