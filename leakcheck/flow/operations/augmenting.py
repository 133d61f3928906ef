"""Random augmentation, from the transform that applies it to the prediction that it reaches."""

from __future__ import annotations

from collections.abc import Sequence

from leakcheck.facts.records import Augmentation, Effect, Step, Variation
from leakcheck.facts.rows import NO_ROWS
from leakcheck.flow.operations.coercion import known_table
from leakcheck.flow.operations.iterations import repeating
from leakcheck.flow.operations.variations import parts_in_use, variation_of
from leakcheck.flow.running.run import Site
from leakcheck.flow.state.augmented import Transformed, Yielded
from leakcheck.flow.state.table import Table
from leakcheck.flow.state.values import Unknown, Value, blend


def random_part(transform: Value) -> Variation | None:
    found = (variation_of(part, Effect.AUGMENTATION) for part in parts_in_use(transform))
    return next(filter(None, found), None)


def augmented_table(table: Table, transform: Value, site: Site) -> Table:
    return table.with_steps(_tags(transform, table, site))


def augmented(given: Value, transform: Value, site: Site) -> Value:
    """An example, or a batch, after the transform. An open test may be one of its side."""
    table, run = known_table(given, site), site.run
    is_open = run.frame.function and run.guards[run.frame.guards_outside :]
    if is_open or not (tags := _tags(transform, table, site)):
        return given
    if table:
        return table.with_steps(tags)
    result = blend(given)
    result.steps += tags
    return result if isinstance(given, Unknown) else given


def _tags(transform: Value, table: Table | None, site: Site) -> tuple[Step, ...]:
    varies = any(variation_of(part, *Effect) for part in parts_in_use(transform))
    if site.kwargs.get("training") is False or not varies:
        return ()
    repeats = repeating(site.run, table.rows if table else NO_ROWS)
    return (Transformed(site.place, transform=transform, repeats=repeats),)


def augmentation_in(steps: Sequence[Step]) -> Augmentation | None:
    """What columns with these steps pass through, now that they are read."""
    for index, step in reversed(list(enumerate(steps))):
        transform, place = None, step.place
        if isinstance(step, Yielded) and (changes := step.changes):
            transform = None if changes[1:] else changes[0]
        elif isinstance(step, Transformed) and random_part(step.transform):
            transform = step.transform
            place = next((s.place for s in steps[index:] if isinstance(s, Yielded)), place)
        else:
            continue
        return Augmentation(part, place) if (part := random_part(transform)) else None
    return None
