"""What the running loops and comprehensions pass over: batches, rows, or only a count."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from leakcheck.facts.amounts import Amount
from leakcheck.facts.rows import Rows, Span
from leakcheck.flow.operations.coercion import cursor_in
from leakcheck.flow.running.run import Run
from leakcheck.flow.state.drafts import Iteration
from leakcheck.flow.state.values import Value


@contextmanager
def iterating(run: Run, items: Sequence[Value], has_batches: bool = False) -> Iterator[None]:
    run.iterations.append(Iteration(items[0] if items else None, has_batches))
    try:
        yield
    finally:
        run.iterations.pop()


def moves(iteration: Iteration, rows: Rows) -> bool:
    """Whether its counter picks these rows."""
    own = cursor_in(iteration.item) if isinstance(iteration.item, Amount) else None
    picks = (cursor_in(span.stop) for span in rows.events(Span))
    return bool(own) and any(pick and own and pick[0].origin is own[0].origin for pick in picks)


def repeating(run: Run, rows: Rows) -> tuple[Iteration, ...]:
    """Those that only count, and so meet these same rows in each pass."""
    counting = (each for each in run.iterations if isinstance(each.item, int | Amount))
    return tuple(each for each in counting if not moves(each, rows))
