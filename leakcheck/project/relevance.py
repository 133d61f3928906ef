"""Which code of a large project can lead to a model, told without following it.

A definition may do what the libraries and calls in it say, and whatever the definitions that it
names may do, in its own file or in another. It is idle unless it

- trains, predicts or scores in its own code, or multiplies arrays as a linear model does;
- may come by data: it both handles tables and moves files, through whatever it names; or
- is in a script and may reach training, also through what the script's imports register.

A caller that this misses hides no training. The function that trains is not idle, by its own code,
and is followed as an entry point if nothing calls it.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from itertools import islice
from pathlib import Path

from leakcheck.project.bounds import Bounds
from leakcheck.project.closure import closure
from leakcheck.project.deeds import LEARNING_LIBRARIES, Deed
from leakcheck.project.digests import Digest, Member, Need
from leakcheck.project.imports import Modules
from leakcheck.project.kept_sketches import KeptSketches
from leakcheck.project.survey import Survey, is_unit_test

MAX_UNSIFTED_FILES = 50  # plain ones; with so few, following everything is about as quick
_LEARNING = {Deed.LEARNS, Deed.MULTIPLIES}
_HAVING_DATA = {Deed.HANDLES_TABLES, Deed.MOVES_FILES}


class Relevance:
    def __init__(
        self, survey: Survey, modules: Modules, bounds: Bounds, sketches: KeptSketches
    ) -> None:
        self._survey, self._modules, self._bounds = survey, modules, bounds
        self._sketches = sketches
        self._is_large = cache(self._has_many_plain_files)
        self._digests: dict[str, Digest] = {}
        self._explored: set[Need] = set(Deed)
        self._doers: dict[Deed, set[Need]] = {deed: {deed} for deed in Deed}

    def sifted(self, files: Iterable[Path]) -> set[Path]:
        """Those that can lead to a model."""
        kept = {path for path in files if not self._is_sifted(path) or any(self._leading(path))}
        self._sketches.store()
        return kept

    def idle(self, path: Path) -> frozenset[str]:
        """The names of its functions and classes that are no entry points."""
        if not self._is_sifted(path):
            return frozenset()
        digest = self._digest(str(path))
        return frozenset([*digest.starts, *digest.helpers]).difference(self._leading(path))

    def _is_sifted(self, path: Path) -> bool:
        return self._is_large(self._bounds.project_of(path)) and not self._survey.is_wiring(path)

    def _has_many_plain_files(self, project: Path) -> bool:
        """Nearly all of a file that imports a library for learning can lead to a model."""

        def is_plain(path: Path) -> bool:
            packages = (name.partition(".")[0] for name, _ in self._survey.imports(path))
            is_test = is_unit_test(path, self._survey.texts[path] or b"")
            return is_test or LEARNING_LIBRARIES.isdisjoint(packages)

        files = self._files[project]
        plain = filter(is_plain, files if len(files) > MAX_UNSIFTED_FILES else ())
        return any(islice(plain, MAX_UNSIFTED_FILES, None))

    @cached_property
    def _files(self) -> dict[Path, list[Path]]:
        by_project = defaultdict(list)
        for path in self._survey.texts:
            by_project[self._bounds.project_of(path)].append(path)
        return by_project

    def _leading(self, path: Path) -> Iterator[str]:
        starts = self._digest(str(path)).starts
        return (name for name in starts if self._may_lead(Member(str(path), name)))

    def _may_lead(self, start: Member) -> bool:
        digest = self._digest(start.module)
        own = digest.starts[start.name]
        if own & _LEARNING or (digest.is_script and Deed.RUNS_BY_NAME in own):
            return True
        self._explore(start)
        deeds = {deed for deed, doers in self._doers.items() if start in doers}
        return deeds >= _HAVING_DATA or (digest.is_script and bool(deeds & _LEARNING))

    def _explore(self, start: Member) -> None:
        fresh = closure([start], self._needs, known=self._explored)
        self._explored |= fresh
        needs = {member: self._needs(member) for member in fresh}
        users: defaultdict[Need, list[Need]] = defaultdict(list)
        for member, needed in needs.items():
            for need in needed & fresh:
                users[need].append(member)
        for doers in self._doers.values():
            direct = (member for member, needed in needs.items() if not doers.isdisjoint(needed))
            doers |= closure(direct, users.__getitem__)

    def _needs(self, need: Need) -> set[Need]:
        return self._digest(need.module).needs_of(need.name) if isinstance(need, Member) else set()

    def _digest(self, module: str) -> Digest:
        if module not in self._digests:
            path = Path(module)
            self._digests[module] = Digest(path, self._sketches.get(path), self._modules)
        return self._digests[module]
