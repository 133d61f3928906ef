"""Traced groups from earlier runs. One counts while each of its questions gets the same answer."""

from __future__ import annotations

import pickle
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from leakcheck.engine.job import Job
from leakcheck.flow.packing import packed, unpacked
from leakcheck.flow.running.footprints import Asked
from leakcheck.flow.traced_groups import TracedGroup

# The questions, each about one of the project's files, that bring its text into the facts.
_SOURCES = ("version", "command_lines", "examples", "tasks")


class KeptTraces:
    """They are in `job.traces` and in the cache, each under its first entry."""

    def __init__(self, job: Job) -> None:
        self._job, self._cache = job, job.store.cache
        self._terms = repr((job.scope.root, job.settings.calls))
        self._memory = job.traces.setdefault(self._terms, {})
        self._tried: list[TracedGroup] = []  # the workspace has been asked their questions
        self._found: list[TracedGroup] = []

    def still_true(self, entries: Sequence[Path]) -> list[TracedGroup]:
        left = set(entries)
        for entry in entries:
            group = entry in left and (self._memory.get(entry) or self._stored(entry))
            if group and left.issuperset(group.entries) and self.holds(group):
                left.difference_update(group.entries)
                self._found.append(group)
        return list(self._found)

    def holds(self, group: TracedGroup) -> bool:
        self._tried.append(group)
        return all(self._answer(each) == each.answer for each in group.footprint.asked.values())

    def replace(self, groups: Sequence[TracedGroup]) -> None:
        """These are the run's. The workspace forgets what only other traces have asked of it."""
        if not set(map(id, groups)).issuperset(map(id, self._tried)):
            self._job.scope.forget_uses()
            for group in groups:
                self.holds(group)
        is_saved, found = not self._job.settings.overlay.files, set(map(id, self._found))
        for group in filter(_has_not_crashed, groups):
            self._memory[group.entries[0]] = group
            if is_saved and id(group) not in found:
                self._store(group)

    def _answer(self, asked: Asked) -> Any:
        is_of_tables = asked.name in ("header", "profiled")
        ask = getattr(self._job.store if is_of_tables else self._job.scope, asked.name)
        return ask(*asked.args, **asked.kwargs)

    def _key(self, questions: Iterable[tuple[str, str]]) -> str:
        """Facts hold worked-out values, so only the files that gave them can open them."""
        asked = (Asked(name, (Path(path),), {}, None) for name, path in questions)
        return repr([self._terms, *map(self._answer, asked)])

    def _stored(self, entry: Path) -> TracedGroup | None:
        data = self._cache and self._cache.unlock(str(entry), self._key)
        group: TracedGroup | None = unpacked(data) if data else None
        return group

    def _store(self, group: TracedGroup) -> None:
        about_files = [
            (each.name, str(each.args[0]))
            for each in group.footprint.asked.values()
            if each.name in _SOURCES and each.answer
        ]
        if self._cache:
            with suppress(pickle.PicklingError, RecursionError):
                key = self._key(about_files)
                self._cache.lock(str(group.entries[0]), about_files, key, packed(group))


def _has_not_crashed(group: TracedGroup) -> bool:
    return not any(s.unreadable for each in group.found.values() for s in each.facts.skipped)
