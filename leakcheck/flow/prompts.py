"""The few-shot prompts whose replies are scored, and in which nothing keeps the item out."""

from __future__ import annotations

from collections.abc import Iterator

from leakcheck.facts import algebra
from leakcheck.facts.amounts import Amount, Length
from leakcheck.facts.records import FewShotPrompt
from leakcheck.facts.rows import Draw, Event, Reorder, Resample, Rows, Side, Span, Where
from leakcheck.flow.operations.coercion import all_passes, cursor_in
from leakcheck.flow.state.drafts import Drafts


def prompts_of(drafts: Drafts) -> Iterator[FewShotPrompt]:
    for prompt in drafts.prompts.values():
        shots, items = all_passes(prompt.shots), all_passes(prompt.items)
        if any(_may_part(e, drafts) for e in _own(prompt.shots, prompt.items)):
            continue
        for truth in drafts.truths:
            scored, answers = all_passes(truth.rows), truth.inputs & prompt.answers
            events = (*_own(items, shots), *_own(scored, shots))
            is_kept = not any(isinstance(e, Where) and not _keeps_item(e) for e in events)
            if answers and is_kept and algebra.covers(items, scored):
                name = min((each for each in answers if isinstance(each, str)), default=None)
                drawn = [prompt.shown_at, *(event.place for event in _own(shots, items))][-1]
                places = prompt.place, drawn, prompt.shown_at, truth.place
                yield FewShotPrompt(*places, shots, scored, name)
                break


def _own(rows: Rows, others: Rows) -> list[Event]:
    """What has happened to these rows, and not to the others."""
    shared = {event for part in others.parts for event in part.history}
    return [event for part in rows.parts for event in part.history if event not in shared]


def _may_part(event: Event, drafts: Drafts) -> bool:
    """Whether this step in choosing the examples may be one that leaves the item out."""
    if isinstance(event, Span):
        if (start := event.start) and (own := cursor_in(start)):
            return start != Amount.of(own[0]) or event.stop != start.plus(Amount(constant=1))
        # The first few or the last few. `ranked[1:4]` may be meant to pass over the item.
        is_last = start and not event.stop and all(isinstance(k, Length) for k, _ in start.terms)
        return bool(cursor_in(event.stop)) or bool(start and not (start.terms and is_last))
    if isinstance(event, Reorder):
        return not event.random
    if isinstance(event, Side | Resample):
        draw = event.split.call if isinstance(event, Side) else event.call
        return drafts.screened or "weights" in draw.kwargs
    return isinstance(event, Where) and not _keeps_item(event)


def _keeps_item(test: Where) -> bool:
    """A draw may hit the item, and so may a search for the rows of one subject."""
    is_equality = test.op == "==" and test.condition is not None and test.condition.op == "=="
    return is_equality or isinstance(test.subject, Draw)
