"""What each top-level name of a module needs: other names, and the deeds of its own calls."""

from __future__ import annotations

from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from leakcheck.project.deeds import Deed, deeds_of_library
from leakcheck.project.imports import Modules
from leakcheck.project.module_sketches import ON_IMPORT, STARRED, TOP_LEVEL, Sketch

_ANY = "<any>"  # of a module's names


class ModuleMember(NamedTuple):
    module: str  # its path, as text, which is quicker to hash
    name: str


Need = ModuleMember | Deed


class Digest:
    def __init__(self, path: Path, sketch: Sketch, modules: Modules) -> None:
        self._path, self._modules, here = path, modules, str(path)
        self._needs: defaultdict[str, set[Need]] = defaultdict(set)
        # What the project defines is judged by its code, and not by the names of the calls.
        self._own = {start for start, *_ in sketch.statements}
        self.sketch = sketch
        # What following it as an entry runs, with the deeds of their own calls.
        self.starts: dict[str, tuple[Deed, ...]] = dict.fromkeys((TOP_LEVEL, *self._own), ())
        self._needs[TOP_LEVEL].update([ModuleMember(here, ON_IMPORT)] * sketch.is_script)
        self._needs[STARRED].update(Deed if sketch.is_opaque else ())
        for name in sketch.helpers:  # other code seldom uses one, so they are not looked into
            self._needs[name].update(Deed)
        for imported in sketch.imports:
            self._import(*imported)
        starred = [STARRED] if self._needs[STARRED] else []
        for start, bound, used, calls in sketch.statements:
            deeds = {Deed(deed) for owner, deed in calls if owner not in self._own}
            self.starts[start] = tuple(deeds.union(self.starts[start]))
            members = [ModuleMember(here, name) for name in used + starred]
            for name in (start, *bound):
                self._needs[name].update(deeds, members)
        names = self._needs.keys() - {TOP_LEVEL, ON_IMPORT}
        self._needs[_ANY].update(ModuleMember(here, name) for name in names)
        self._kept = {name: tuple(needs) for name, needs in self._needs.items()}
        del self._needs, self._own  # sets take several times the memory

    def needs_of(self, name: str) -> tuple[Need, ...]:
        return self._kept.get(name, self._kept[STARRED])

    def _import(self, name: str, dotted: str, level: int, is_at_top: bool) -> None:
        parts = dotted.split(".")
        prefixes = (".".join(filter(None, parts[:end])) for end in range(1, len(parts) + 1))
        found = [str(self._modules.find(prefix, self._path, level) or "") for prefix in prefixes]
        if is_at_top:
            self._needs[ON_IMPORT].update(ModuleMember(path, ON_IMPORT) for path in found if path)
        if found[-1]:
            self._own.add(name)
            whole = found if name == parts[0] else found[-1:]
            self._needs[name].update(ModuleMember(path, _ANY) for path in whole if path)
        elif found[1:] and found[-2]:
            if name[0].isupper() and not name.isupper():  # a class, unlike an object of any kind
                self._own.add(name)
            self._needs[name].add(ModuleMember(found[-2], _ANY if name == STARRED else parts[-1]))
        else:
            self._needs[name].update(deeds_of_library(parts[0]))
