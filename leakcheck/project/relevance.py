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

from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from leakcheck.project.bounds import Bounds
from leakcheck.project.closure import closure
from leakcheck.project.deeds import Deed
from leakcheck.project.digests import Digest, Member, Need
from leakcheck.project.imports import Modules
from leakcheck.project.survey import Survey

MAX_UNSIFTED_FILES = 50  # in a project this small, following everything is about as quick
_LEARNING = {Deed.LEARNS, Deed.MULTIPLIES}
_HAVING_DATA = {Deed.HANDLES_TABLES, Deed.MOVES_FILES}


class Relevance:
    def __init__(
        self, survey: Survey, modules: Modules, bounds: Bounds, declared: Iterable[str]
    ) -> None:
        """`declared` are the dotted names of the calls that the settings declare."""
        self._survey, self._modules, self._bounds = survey, modules, bounds
        self._declared = {name.rpartition(".")[2] for name in declared}
        self._digests: dict[Path, Digest] = {}
        self._explored: set[Need] = set(Deed)
        self._doers: dict[Deed, set[Need]] = {deed: {deed} for deed in Deed}

    def matters(self, path: Path) -> bool:
        return not self._is_sifted(path) or len(self.idle(path)) < len(self._digest(path).starts)

    def idle(self, path: Path) -> frozenset[str]:
        """The names of its functions and classes that cannot lead to a model."""
        starts = self._digest(path).starts if self._is_sifted(path) else ()
        return frozenset(name for name in starts if not self._may_lead(Member(path, name)))

    def _is_sifted(self, path: Path) -> bool:
        is_large = self._sizes[self._bounds.project_of(path)] > MAX_UNSIFTED_FILES
        return is_large and not self._survey.is_wiring(path)

    @cached_property
    def _sizes(self) -> Counter[Path]:
        return Counter(map(self._bounds.project_of, self._survey.texts))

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

    def _digest(self, path: Path) -> Digest:
        if path not in self._digests:
            text = self._survey.texts.get(path)
            self._digests[path] = Digest(path, text, self._modules, self._declared)
        return self._digests[path]
