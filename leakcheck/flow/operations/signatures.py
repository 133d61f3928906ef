"""Matching a call's arguments with its declaration."""

from __future__ import annotations

from leakcheck.flow.operations import learning
from leakcheck.flow.operations.coercion import tables_in
from leakcheck.flow.operations.row_filters import narrowed, unknown_filter
from leakcheck.flow.operations.unknown_calls import derived
from leakcheck.flow.running.run import Meaning, Site
from leakcheck.flow.state.drafts import DECLARE, unknown_step
from leakcheck.flow.state.values import Value, blend, is_certain


def apply(meaning: Meaning, site: Site) -> Value:
    handler, site.declaration = meaning
    for name, covered in site.declaration.only_for.items():
        given = site.parameter(name)
        if given is not None and not (is_certain(given) and given in covered):
            return unmodelled(name, site)
    return handler(site)


def unmodelled(argument: str, site: Site) -> Value:
    reason = f"`{site.short_name}` is not known with this `{argument}`; "
    mark = unknown_step(site.place, f"{reason}move the step into a function, and {DECLARE}")
    learning.escape(site.values, mark.gap)
    tables = [table for value in (site.receiver, *site.values) for table in tables_in(value)]
    for table in tables if site.is_discarded else ():
        table.become(table.with_steps((mark,)))
    if tables:
        made = derived(tables[:1], site).with_steps((mark,))
        return narrowed(made, unknown_filter(site.unique(), site))
    result = blend(*site.values)
    result.steps, result.maker, result.place = (*result.steps, mark), site.name, site.place
    return result


def by_position(site: Site) -> Site:
    """The call, with as many keywords as can be moved to their declared positions."""
    for names in site.declaration.parameters[len(site.args) :]:
        name = next((name for name in names if name in site.kwargs), None)
        if name is None:
            break
        site.args = [*site.args, site.kwargs[name]]
        site.kwargs = {key: value for key, value in site.kwargs.items() if key != name}
    return site


def by_keyword(site: Site, start: int = 0) -> Site:
    """The call, with its positional arguments under their declared names too."""
    named = list(zip(site.declaration.parameters, site.args, strict=False))[start:]
    site.kwargs = {names[0]: value for names, value in named} | site.kwargs
    return site
