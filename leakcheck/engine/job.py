"""One command on one project: what every stage of the pipeline is given."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from leakcheck.core.errors import InputError, describe
from leakcheck.core.places import Place, Skipped
from leakcheck.data.profile_file import PROFILE_NAME
from leakcheck.data.store import TableStore
from leakcheck.engine.baseline import Identities
from leakcheck.engine.result import Sources
from leakcheck.engine.rule_selection import enabled_rules
from leakcheck.engine.scope import NamedPaths
from leakcheck.engine.suppression import Suppressions
from leakcheck.flow.traced_groups import TracedGroup
from leakcheck.project.settings import DatasetSettings, Settings

# Told what is being done, and how many steps are done of how many.
Progress = Callable[[str, int, int], None]
# What has been traced: by the root and the declarations, then by each group's first entry.
Traces = dict[str, dict[Path, TracedGroup]]


class Job:
    """`outer` is the job of the named folder in which this project was found."""

    def __init__(
        self,
        command: str,
        settings: Settings,
        scope: NamedPaths,
        cwd: Path,
        progress: Progress | None = None,
        outer: Job | None = None,
        store: TableStore | None = None,
        traces: Traces | None = None,
    ) -> None:
        self.command, self.settings, self.scope, self.cwd = command, settings, scope, cwd
        self.progress: Progress = progress or (lambda *_: None)
        self.outer = outer
        self.store = store or TableStore(
            scope.root, scope.may_read, cache=settings.cache, progress=progress
        )
        self.traces = {} if traces is None else traces
        scope.stand_in, scope.sketches.cache = self.store.stand_in, self.store.cache
        if settings.file or settings.data_dir:
            settings = self.settings = replace(
                settings, datasets=tuple(map(self._found_elsewhere, settings.datasets))
            )
        self.rules = enabled_rules(settings, notes=command == "audit")
        self.sources = Sources([scope])
        # A fingerprint does not depend on which folders under the named one have settings.
        self.top: Path = outer.top if outer else scope.root
        self.identities = Identities(self.top, self.sources)
        self.suppressions: Suppressions = Suppressions(
            settings, scope, outer.suppressions.used if outer else set()
        )
        self.crashes: list[Skipped] = []
        self.crashed_rules: list[str] = []

    def _found_elsewhere(self, declared: DatasetSettings) -> DatasetSettings:
        """A declared table that the project lacks is where the code would find it."""
        root = self.scope.root

        def found(path: Path) -> Path:
            if os.path.exists(path) or not path.is_relative_to(root):
                return path
            written, is_url = re.subn(r"^(\w\w+):/", r"\1://", path.relative_to(root).as_posix())
            near = self.settings.file or root / PROFILE_NAME
            located = self.scope.locate(written, near, writing=not is_url)  # so as not to guess
            if not located or not (located.exists or is_url):
                return path
            self.store.note_name(located.path, written, near)
            self.scope.declared_at[located.path] = path
            return located.path

        return replace(
            declared, path=found(declared.path), test=declared.test and found(declared.test)
        )

    def with_files(self, files: Mapping[Path, bytes | None]) -> Job:
        """A quiet `check` of the same paths, as if the files held that. Nothing is done twice."""
        settings = replace(self.settings, overlay=self.settings.overlay.plus(files))
        scope = self.scope.anew(settings)
        scope.start_from(self.scope)
        traces = {terms: dict(groups) for terms, groups in self.traces.items()}
        job = Job("check", settings, scope, self.cwd, None, self.outer, self.store, traces)
        job.suppressions.used = set()  # its comments are not those of the real files
        return job

    @contextmanager
    def isolated(self, what: str, rule: str | None = None) -> Iterator[None]:
        """Record a crash as a failure, which gives exit status 2, and carry on."""
        try:
            yield
        except InputError:
            raise
        except Exception as error:
            reason = f"internal error in {what}: {describe(error)}"
            self.crashes.append(Skipped("code", Place(self.scope.root), reason))
            self.crashed_rules += [rule] if rule else []
