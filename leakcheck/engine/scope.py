"""Named paths choose what is reported. The rest of the project is context."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cache, cached_property, partial
from pathlib import Path

from leakcheck.core.places import Located, Place, Skipped
from leakcheck.facts.findings import Finding
from leakcheck.facts.records import Model
from leakcheck.project.bounds import resolved
from leakcheck.project.documents import DOCUMENT_ENDINGS
from leakcheck.project.settings import SETTINGS_FILES, Settings, settings_in
from leakcheck.project.workspace import Workspace

_OWN_FILES = ("leakcheck.toml", "leakcheck-profile.json")


class NamedPaths(Workspace):
    """A workspace that notes which file uses which, to know what a named file affects."""

    def __init__(
        self,
        settings: Settings,
        paths: Sequence[Path],
        cwd: Path,
        *,
        whole: bool = False,
        around: Sequence[Path] = (),
    ) -> None:
        """With `whole`, the root counts as named too.

        `around` are the named folders in which this project was found: they may be read.
        """
        self._around = [path for path in around if not path.is_relative_to(settings.root)]
        self._evaluated = {
            p for each in settings.evaluations for p in (each.predictions, each.claims)
        }
        self._inner: tuple[str, ...] = ()
        own = {settings.file, settings.baseline, *(settings.root / name for name in _OWN_FILES)}
        # A change to leakcheck's own files can change any finding.
        everything = [settings.root] if whole or own.intersection(paths) else []
        tracked = [resolved(path.with_suffix("")) for path in paths if path.suffix == ".dvc"]
        super().__init__(
            settings.root,
            [
                *everything,
                *paths,
                *self._around,
                *(path for path in tracked if path.is_relative_to(settings.root)),
            ],
            data_dir=settings.data_dir,
            exclude=settings.exclude,
            also_exclude=settings.also_exclude,
            working_dir=cwd,
            overlay=settings.overlay,
            declared=settings.calls,
        )
        self.maker = partial(NamedPaths, paths=paths, cwd=cwd, whole=whole, around=around)
        self._hook = settings.hook
        self._users: dict[Path, set[Path]] = defaultdict(set)
        self.declared_at: dict[Path, Path] = {}  # where the settings put a table found elsewhere
        self.names = cache(self.is_named)
        self.stand_in: Callable[[str], Path | None] = lambda written: None

    def anew(self, settings: Settings) -> NamedPaths:
        """The same paths and subprojects, with nothing read yet."""
        scope = self.maker(settings)
        scope._inner, scope.declared_at = self._inner, self.declared_at
        return scope

    def is_excluded(self, path: Path) -> bool:
        """An excluded path widens what may be read, and is not checked."""
        return path in self._around or super().is_excluded(path)

    def is_named(self, path: Path) -> bool:
        places = {path, self.declared_at.get(path, path)}
        return any(map(super().is_named, places)) and self.owns(path)

    def owns(self, path: Path) -> bool:
        """Whether it lies outside the subprojects, or these settings ask to recompute it."""
        return not os.path.join(path, "").startswith(self._inner) or path in self._evaluated

    def part_with_subprojects(self, rules: Collection[str]) -> list[Settings]:
        """The outermost projects with settings of their own under the named folders.

        From now on, their files are only context here.
        """
        others = self._listing.others if any(map(Path.is_dir, self.paths)) else []
        homes = {Path(path).parent for path in others if os.path.basename(path) in SETTINGS_FILES}
        found = []
        for home in sorted(homes - {self.root, *self.root.parents}):
            if self.is_named(home) and (settings := settings_in(home, rules)):
                self._inner += (os.path.join(home, ""),)
                found.append(settings)
        return found

    def module(self, dotted: str, importer: Path, level: int = 0) -> Path | None:
        if found := super().module(dotted, importer, level):
            self._users[found].add(importer)
        return found

    def locate(self, written: str, near: Path, *, writing: bool = False) -> Located | None:
        found = super().locate(written, near, writing=writing)
        if not found and not writing and (profiled := self.stand_in(written)):
            return Located(profiled, exists=False)
        if found and found.path.name.endswith(DOCUMENT_ENDINGS):
            self._users[found.path].add(near)
        return found

    def forget_uses(self) -> None:
        super().forget_uses()
        self._users.clear()

    def users_of(self, paths: Iterable[Path]) -> set[Path]:
        """The files that use one of them, however indirectly. Complete once the code is traced."""
        found: set[Path] = set()
        pending = list(paths)
        while pending:
            users = self._users.get(pending.pop(), set()) - found
            found |= users
            pending += users
        return found

    @cached_property
    def _affected(self) -> set[Path]:
        return self.users_of(filter(self.names, self._users))

    def affects(self, path: Path) -> bool:
        """Whether the file is named, or uses one that is."""
        return self.touches([path]) or path in self._affected

    @cached_property
    def named_others(self) -> list[Path]:
        """The named files whose ending is not that of code, a table or settings."""
        known = {*self.code_files, *self.tables}
        files = (path for path in self.paths if path not in known and self.overlay.is_file(path))
        return [path for path in files if not path.name.endswith(DOCUMENT_ENDINGS)]

    def passed_over(self, read: Collection[Path | None]) -> Iterator[Skipped]:
        """The named files that nothing reads, so that naming one never looks like a pass."""
        for path in self.named_others:
            if path.suffix == ".dvc":
                if not path.with_suffix("").exists():
                    yield Skipped("data", Place(path), "a DVC pointer: the checkout lacks its data")
            elif path not in read:
                yield Skipped(
                    "code", Place(path), "its name is not that of a script, notebook or table"
                )

    def touches(self, paths: Iterable[Path]) -> bool:
        """Whether one of them is named, or is a partitioned table with a named part."""
        return any(self.names(path) or path in self._above_named for path in paths)

    @cached_property
    def _above_named(self) -> set[Path]:
        return {folder for path in self.paths for folder in path.parents}

    def holds_model(self, model: Model) -> bool:
        return self.touches(model.files)

    def holds(self, finding: Finding) -> bool:
        if self.is_excluded(finding.place.path):
            return False
        entries = {model.entry for model in finding.models}
        if self.touches({*finding.tables, *entries, *(step.place.path for step in finding.trace)}):
            return True
        # A list of columns to drop can be anywhere in the imports, and is no step of a trace.
        return (self._hook or bool(finding.columns)) and not entries.isdisjoint(self._affected)
