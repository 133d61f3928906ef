"""The first stage. Only the entries whose inputs have changed are traced again."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from pathlib import Path

from leakcheck.engine.job import Job
from leakcheck.engine.kept_traces import KeptTraces
from leakcheck.engine.trace_workers import traced_elsewhere, traced_here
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
    groups = kept.still_true(entries)
    groups += filter(kept.holds, traced_elsewhere(job, _without(entries, groups)))
    is_in_parts, again = bool(groups), set[Path]()
    # With nothing to trace, a mistake in the declarations is still reported.
    if (left := _without(entries, groups)) or not groups:
        groups += traced_here(job, left)
    # What was traced apart may turn out to be tied. `again` only grows, so this ends.
    while is_in_parts and (joined := _tied_entries(groups, job)):
        again |= joined
        groups = [group for group in groups if again.isdisjoint(group.entries)]
        groups += traced_here(job, _without(entries, groups))
    kept.replace(groups)
    return groups


def _without(entries: Sequence[Path], groups: Iterable[TracedGroup]) -> list[Path]:
    done = {entry for group in groups for entry in group.entries}
    return [entry for entry in entries if entry not in done]


def _tied_entries(groups: Sequence[TracedGroup], job: Job) -> set[Path]:
    together = tied([group.footprint for group in groups], job.scope)
    return {entry for each in together if each[1:] for at in each for entry in groups[at].entries}
