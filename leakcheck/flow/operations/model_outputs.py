"""What a model's output holds, and how it meets the truth."""

from __future__ import annotations

from leakcheck.core.places import Place
from leakcheck.facts.records import Column
from leakcheck.facts.scales import AS_LABEL, AS_SCORES, Compared, ValueScale
from leakcheck.flow.running.run import Site
from leakcheck.flow.state import rescaling
from leakcheck.flow.state.drafts import ModelDraft, Prediction
from leakcheck.flow.state.heap import token
from leakcheck.flow.state.table import Table
from leakcheck.flow.state.values import Unknown

_GIVING_SCORES = ("predict_proba", "predict_log_proba", "decision_function")
# With these, `predict` gives something else than the label's values.
_RAW_OPTIONS = frozenset(
    "output_margin raw_score pred_leaf pred_contrib pred_contribs prediction_type linear "
    "which".split()
)


def scale_from(method: str, model: ModelDraft | None, site: Site) -> ValueScale:
    if method in _GIVING_SCORES:
        return ValueScale(AS_SCORES)
    classifies = bool(model and model.gives_classes)
    if method == "predict":
        if _RAW_OPTIONS & site.kwargs.keys() or (
            classifies and site.name == method and site.args[1:]
        ):
            return ValueScale(token())
    is_classes = method == "predict_classes" or (method == "predict" and classifies)
    return ValueScale(AS_LABEL, classed_at=site.place if is_classes else None)


def compared(output: Table, label: Column | None, site: Site) -> Compared:
    column = output.only
    scale = column.scale if column and not output.marks else ValueScale(token())
    return Compared(site.place, scale, label and label.scale)


def as_label(table: Table, label: Column, place: Place) -> Column:
    """The label, with the scale and the horizon of the table's values that it stands for."""
    source = table.every[0] if len(table.every) == 1 and not table.marks else label
    horizon = None if table.marks or table.rest else table.merged(place).horizon
    return label._replace(scale=rescaling.accounted(source), horizon=horizon)


def is_own(truth: Table, output: Table) -> bool:
    """Whether what stands for the truth is this very output, as it was given before."""
    ours, theirs = output.predictions, truth.predictions
    if not truth.only or truth.only.scale.since != AS_LABEL or truth.only.scale.history:
        return False
    given = [(p.model, p.rows, [c.identity for c in p.features.every]) for p in (*ours, *theirs)]
    return len(given) == 2 and given[0] == given[1]


def as_learned(label: Column, prediction: Prediction) -> Column:
    """An output that is rescaled on its way to the loss is not on the label's scale."""
    met = ((s.compared.output, s.compared.truth) for s in prediction.scores if s.compared)
    return label if (ValueScale(AS_LABEL), label.scale) in met else rescaling.lost(label)


def divided_by_spread(errors: Unknown, spread: Unknown) -> None:
    """An R² that is written by hand, and has the predictions' spread where the truth's belongs."""
    for made, prediction, _ in errors.scores:
        is_same = any(other.model is prediction.model for other in spread.outputs)
        if made.metric == "mse" and made.compared and not made.call and is_same:
            made.metric, made.compared = "r2", made.compared._replace(swapped=True)
