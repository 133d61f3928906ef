"""Facts in the parts that are traced apart, and the whole that these make."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from leakcheck.facts.records import Facts, Model
from leakcheck.flow.running.footprints import Footprint


class EntryFacts(NamedTuple):
    facts: Facts
    project: Path
    evaluates: bool  # it splits or scores
    suspects: tuple[Model, ...]  # they count if its project shows no model


class TracedGroup(NamedTuple):
    """Entries that are tied to each other, and to no other."""

    entries: tuple[Path, ...]
    found: dict[Path, EntryFacts]  # none for a script that another runs as a job
    footprint: Footprint


def whole_facts(groups: Iterable[TracedGroup], entries: Sequence[Path]) -> Facts:
    by_entry = {entry: each for group in groups for entry, each in group.found.items()}
    found = {entry: by_entry[entry] for entry in entries if entry in by_entry}
    parts = [each.facts for each in found.values()]
    training = {each.project for each in found.values() if each.facts.models}
    suspects = (each.suspects for each in found.values() if each.project not in training)
    scoring = {each.project for each in found.values() if each.evaluates}
    return Facts(
        tuple(chain(*(part.models for part in parts), *suspects)),
        tuple(chain(*(part.sources for part in parts))),
        tuple(chain(*(part.written for part in parts))),
        tuple(chain(*(part.metric_files for part in parts))),
        tuple(chain(*(part.outputs for part in parts))),
        frozenset(
            entry
            for entry, each in found.items()
            if each.evaluates or (entry.suffix.lower() != ".ipynb" and each.project in scoring)
        ),
        tuple(chain(*(part.skipped for part in parts))),
        tuple(chain(*(part.prompts for part in parts))),
    )
