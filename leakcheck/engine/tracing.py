"""The first stage. Only the entries whose inputs have changed are traced again."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from pathlib import Path

from leakcheck.engine.job import Job
from leakcheck.engine.kept_traces import KeptTraces
from leakcheck.facts.records import Facts
from leakcheck.flow.running.footprints import tied
from leakcheck.flow.traced_groups import TracedGroup, whole_facts


def traced(job: Job) -> Facts:
    with job.isolated("tracing the code"):
        entries = list(filter(job.scope.owns, job.scope.entries))
        return whole_facts(_groups(job, entries), entries)
    return Facts()


def _groups(job: Job, entries: list[Path]) -> list[TracedGroup]:
    kept = KeptTraces(job)
    old = kept.still_true(entries)
    left = _without(entries, old)
    # With nothing to trace, a mistake in the declarations is still reported.
    new = _traced_here(job, left) if left or not old else []
    groups, again = [*old, *new], set[Path]()
    # What was traced apart may turn out to be tied. `again` only grows, so this ends.
    while old and (joined := _tied_entries(groups, job)):
        again |= joined
        groups = [group for group in groups if again.isdisjoint(group.entries)]
        groups += _traced_here(job, _without(entries, groups))
    kept.replace(groups)
    return groups


def _without(entries: Sequence[Path], groups: Iterable[TracedGroup]) -> list[Path]:
    done = {entry for group in groups for entry in group.entries}
    return [entry for entry in entries if entry not in done]


def _tied_entries(groups: Sequence[TracedGroup], job: Job) -> set[Path]:
    together = tied([group.footprint for group in groups], job.scope)
    return {entry for each in together if each[1:] for at in each for entry in groups[at].entries}


def _traced_here(job: Job, entries: Sequence[Path]) -> list[TracedGroup]:
    from leakcheck.flow.program import trace_groups
    from leakcheck.libraries.loading import own_calls

    calls = own_calls(job.settings.calls, f"{job.settings.file}: `calls`")
    return trace_groups(entries, job.scope, job.store.header, job.store.profiled, calls)
