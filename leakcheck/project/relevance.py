"""Which code of a large project can lead to a model, told without following it.

A definition may do what the libraries and calls in it say, and whatever the definitions that it
names may do, in its own file or in another. It is idle unless it

- trains, predicts or scores in its own code, or multiplies arrays as a linear model does;
- may come by data: it both handles tables and moves files, through whatever it names; or
- is a script's top level, or in a file that tests `__name__`, and may reach training, also
  through what the file's imports register.

All are idle in a project that has no library for arrays, tables or learning, and trains nowhere.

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
from leakcheck.project.deeds import LEARNING_LIBRARIES, NUMERIC_LIBRARIES, Deed
from leakcheck.project.digests import Digest, ModuleMember, Need
from leakcheck.project.imports import Modules
from leakcheck.project.kept_sketches import KeptSketches
from leakcheck.project.module_sketches import TOP_LEVEL
from leakcheck.project.survey import Survey, is_unit_test

MAX_UNSIFTED_FILES = 50  # plain ones; with so few, following everything is about as quick
_TRAINING = {Deed.LEARNS, Deed.MULTIPLIES}
_LEARNING = {*_TRAINING, Deed.SCORES}
_HAVING_DATA = {Deed.HANDLES_TABLES, Deed.MOVES_FILES}


class Relevance:
    def __init__(
        self, survey: Survey, modules: Modules, bounds: Bounds, sketches: KeptSketches
    ) -> None:
        self._survey, self._modules, self._bounds = survey, modules, bounds
        self._sketches = sketches
        self._is_large = cache(self._has_many_plain_files)
        self._is_inert = cache(self._has_no_numbers_or_training)
        self._digests: dict[str, Digest] = {}
        self._explored: set[Need] = set(Deed)
        self._doers: dict[Deed, set[Need]] = {deed: {deed} for deed in Deed}

    def sifted(self, files: Iterable[Path]) -> set[Path]:
        """Those that can lead to a model."""
        kept = {path for path in files if not self.is_sifted(path) or any(self._leading(path))}
        self._sketches.store()
        return kept

    def idle(self, path: Path) -> frozenset[str]:
        """The names of its functions and classes that are no entry points."""
        if not self.is_sifted(path):
            return frozenset()
        digest = self._digest(str(path))
        return frozenset([*digest.starts, *digest.sketch.helpers]).difference(self._leading(path))

    def may_use_ml_library(self, path: Path) -> bool:
        if not self.is_sifted(path):
            return True
        starts = (ModuleMember(str(path), name) for name in self._digest(str(path)).starts)
        return any(Deed.USES_ML_LIBRARY in self._deeds(start) for start in starts)

    def is_sifted(self, path: Path) -> bool:
        return self._is_large(self._bounds.project_of(path)) and not self._survey.is_wiring(path)

    def _has_many_plain_files(self, project: Path) -> bool:
        """Nearly all of a file that imports a library for learning can lead to a model."""

        def is_plain(path: Path) -> bool:
            is_test = is_unit_test(path, self._survey.texts[path] or b"")
            return is_test or not self._imports_any(path, LEARNING_LIBRARIES)

        files = self._files[project]
        plain = filter(is_plain, files if len(files) > MAX_UNSIFTED_FILES else ())
        return any(islice(plain, MAX_UNSIFTED_FILES, None))

    def _has_no_numbers_or_training(self, project: Path) -> bool:
        survey, files = self._survey, self._files[project]
        libraries = LEARNING_LIBRARIES | NUMERIC_LIBRARIES
        if self._sketches.declared or any(self._imports_any(path, libraries) for path in files):
            return False
        likely = [path for path in files if survey.is_data_like(path) or survey.may_fit(path)]
        return not any(map(survey.is_wiring, likely)) and not any(
            digest.sketch.is_opaque or any(map(_TRAINING.intersection, digest.starts.values()))
            for digest in map(self._digest, map(str, likely))
        )

    def _imports_any(self, path: Path, packages: frozenset[str]) -> bool:
        return any(name.partition(".")[0] in packages for name, _ in self._survey.imports(path))

    @cached_property
    def _files(self) -> dict[Path, list[Path]]:
        by_project = defaultdict(list)
        for path in self._survey.texts:
            by_project[self._bounds.project_of(path)].append(path)
        return by_project

    def _leading(self, path: Path) -> Iterator[str]:
        is_inert = self._is_inert(self._bounds.project_of(path))
        starts = () if is_inert else self._digest(str(path)).starts
        return (name for name in starts if self._may_lead(ModuleMember(str(path), name)))

    def _may_lead(self, start: ModuleMember) -> bool:
        digest = self._digest(start.module)
        own = digest.starts[start.name]
        is_run = digest.sketch.is_script if start.name == TOP_LEVEL else digest.sketch.has_guard
        if _LEARNING.intersection(own) or (is_run and Deed.RUNS_BY_NAME in own):
            return True
        deeds = self._deeds(start)
        if Deed.RUNS_BY_NAME in own:  # what it runs may move files
            deeds.add(Deed.MOVES_FILES)
        return deeds >= _HAVING_DATA or (is_run and bool(deeds & _LEARNING))

    def _deeds(self, start: ModuleMember) -> set[Deed]:
        """Its own, and those of all that it names."""
        if start not in self._explored:
            self._explore(start)
        return {deed for deed, doers in self._doers.items() if start in doers}

    def _explore(self, start: ModuleMember) -> None:
        fresh = closure([start], self._needs, known=self._explored)
        self._explored |= fresh
        needs = {member: self._needs(member) for member in fresh}
        users: defaultdict[Need, list[Need]] = defaultdict(list)
        for member, needed in needs.items():
            for need in fresh.intersection(needed):
                users[need].append(member)
        for doers in self._doers.values():
            direct = (member for member, needed in needs.items() if not doers.isdisjoint(needed))
            doers |= closure(direct, users.__getitem__)

    def _needs(self, need: Need) -> tuple[Need, ...]:
        return (
            self._digest(need.module).needs_of(need.name) if isinstance(need, ModuleMember) else ()
        )

    def _digest(self, module: str) -> Digest:
        if module not in self._digests:
            path = Path(module)
            self._digests[module] = Digest(path, self._sketches.get(path), self._modules)
        return self._digests[module]
