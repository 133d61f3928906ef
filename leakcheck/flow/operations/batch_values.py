"""A metric that is no mean over rows, from its value for one batch to the mean of those values."""

from __future__ import annotations

import ast
from dataclasses import dataclass, replace

from leakcheck.core.places import Place
from leakcheck.facts import algebra
from leakcheck.facts.amounts import Amount
from leakcheck.facts.records import BatchMean
from leakcheck.facts.rows import Span
from leakcheck.flow.operations.coercion import cursor_in, tables_in
from leakcheck.flow.operations.iterations import moves
from leakcheck.flow.running.run import Site
from leakcheck.flow.state.drafts import Iteration, Scored, ScoreDraft, Tag
from leakcheck.flow.state.table import Table
from leakcheck.flow.state.values import Map, Seq, Unknown, Value, blend

_COUNTS = ("confusion_matrix", "other")  # what the sums that people write out are scored as
_ONE = Amount(constant=1)


@dataclass(frozen=True, eq=False, kw_only=True)
class BatchValue(Tag):
    metric: str | None
    score: ScoreDraft
    batches: Iteration
    averaged_at: Place | None = None


def _tags(value: Value) -> list[BatchValue]:
    return [step for step in blend(value).steps if isinstance(step, BatchValue)]


def _with_tags(value: Value, tags: list[BatchValue]) -> Unknown:
    result = blend(value)
    result.steps = (*(step for step in result.steps if not isinstance(step, BatchValue)), *tags)
    return result


def pooled(value: Value) -> Unknown:
    """The same scores, as they are for all the batches together."""
    return _with_tags(value, [])


def of_batch(value: Unknown, metric: str | None, site: Site) -> Unknown:
    """The value of this metric, tagged if it has been given one batch.

    What is written out in an inner loop may be for one example.
    """
    tags = [
        BatchValue(site.place, metric=metric, score=scored.score, batches=batches)
        for scored in value.scores
        for batches in site.run.iterations[0 if metric else -1 :]
        if _is_over_batches(batches, scored)
    ]
    return _with_tags(value, tags) if tags else value


def _is_over_batches(iteration: Iteration, scored: Scored) -> bool:
    rows = scored.prediction.rows
    if iteration.has_batches:
        return True
    if iteration.trains:  # as a loop over folds does
        return False
    given = tables_in(iteration.item) if isinstance(iteration.item, Seq | Map | Table) else []
    tables = [table for table in given if table.rows == rows and table.kind != "row"]
    slices = [span for span in rows.events(Span) if cursor_in(span.start)]
    if slices and (tables or moves(iteration, rows)):
        is_wide = any(span.start and span.stop != span.start.plus(_ONE) for span in slices)
        return is_wide and getattr(scored.prediction.learner, "kind", "") == "network"
    size = tables[0].batch if tables else None
    size = size.default or size if isinstance(size, Unknown) else size
    return size not in (None, 1, algebra.length(rows))


def note_gathering(value: Value, site: Site) -> None:
    for tag in _tags(value) if site.run.scores and site.run.iterations else ():
        if tag.batches in site.run.iterations:
            tag.batches.gathered.add(tag.score)


def averaged(value: Unknown, site: Site, by_division: bool = False) -> Unknown:
    """A mean within the loop is one over classes. A division there may be a running mean's."""
    tags = _tags(value)
    if not tags:
        return value
    for index, tag in enumerate(tags):
        if not tag.averaged_at and (by_division or tag.batches not in site.run.iterations):
            tags[index] = replace(tag, averaged_at=site.place)
    note_display(result := _with_tags(value, tags), site)
    return result


def note_display(value: Value, site: Site) -> None:
    """Within its loop it only shows progress."""
    for tag in _tags(value) if site.run.scores else ():
        is_over = tag.score in tag.batches.gathered and tag.batches not in site.run.iterations
        if tag.averaged_at and is_over:
            tag.score.batch_mean = BatchMean(tag.metric, tag.place, tag.averaged_at)


def reported_as_mean(value: Value, place: Place) -> None:
    """A trainer averages what it is given for each batch, and reports that."""
    for tag in _tags(value):
        tag.score.batch_mean = BatchMean(tag.metric, tag.place, place)


def operated(op: str, left: Value, right: Value, result: Unknown, site: Site) -> Unknown:
    """The result of arithmetic on scores."""
    if op == "+":
        note_gathering(result, site)
    if (op == "-" and left == 1) or (op == "*" and right == -1):
        return pooled(result)  # a loss
    if op != "/" or not isinstance(left, Unknown):
        return result
    if _tags(left):
        return result if blend(right).scores else averaged(result, site, by_division=True)
    if isinstance(right, Unknown) and _is_share_of_hits(left, right, site):
        tagged = of_batch(left, None, site)
        return _with_tags(result, _tags(tagged))
    return result


def _is_share_of_hits(hits: Unknown, total: Unknown, site: Site) -> bool:
    """True positives over themselves and the false ones, or over one side's positives."""
    ours, theirs = ({scored.score for scored in each.scores} for each in (hits, total))
    if len(ours) != 1 or any(s.call or s.metric not in _COUNTS for s in ours | theirs):
        return False
    of_labels = any(step.learns for step in total.steps)
    if theirs:
        return ours < theirs and not (total.outputs or of_labels)
    if total.outputs and not any(each.has_batches for each in site.run.iterations):
        return False  # labels that are not the model's own may be mixed in, as in a union
    numerator = ast.walk(site.node.left) if isinstance(site.node, ast.BinOp) else ()
    is_dice_or_loss = any(
        isinstance(node, ast.USub) or (isinstance(node, ast.Constant) and node.value == 2)
        for node in numerator
    )
    return bool(total.outputs) != of_labels and not is_dice_or_loss
