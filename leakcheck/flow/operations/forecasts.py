"""Which rows a forecast is for. It names none itself, and only counts periods ahead."""

from __future__ import annotations

from dataclasses import replace

from leakcheck.facts import algebra
from leakcheck.facts.rows import Rows
from leakcheck.flow.state.drafts import Prediction
from leakcheck.flow.state.table import Table


def aligned(output: Table, truth: Table) -> Table:
    """A forecast is for the periods of the values that it is compared with."""

    def met(forecast: Prediction) -> Prediction:
        rows = truth.rows
        if forecast.model and not forecast.with_history:
            rows = after(forecast.model.rows, rows)
        if not forecast.ahead:
            return forecast
        dated = replace(forecast, rows=rows, ahead=False)
        if dated.model:
            dated.model.predicted.append(dated)
        return dated

    if not any(prediction.ahead for prediction in output.predictions):
        return output
    made = tuple(map(met, output.predictions))
    return output.each(lambda column: column._replace(predictions=made), rows=made[0].rows)


def after(training: Rows, rows: Rows) -> Rows:
    """Of a series that goes on past the training period, the rest. Any other rows stay."""
    if not algebra.covers(rows, training) or algebra.covers(training, rows):
        return rows
    known = {event for part in rows.parts for event in part.history}
    history = (event for part in training.parts for event in part.history if event not in known)
    cuts = {event: None for event in history if isinstance(event, algebra.Narrowing)}
    if len(cuts) == 1 and (rest := algebra.opposite(next(iter(cuts)))):
        return rows.then(rest)
    others = (piece for piece in rows.pieces if not algebra.overlap(training, piece))
    return algebra.union(others)
