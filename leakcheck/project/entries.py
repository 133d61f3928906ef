"""Choose the code files that are worth interpreting."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Iterator
from functools import cache
from pathlib import Path

from leakcheck.project.bounds import Bounds, is_under
from leakcheck.project.closure import closure
from leakcheck.project.documents import DOCUMENT_ENDINGS
from leakcheck.project.imports import Modules
from leakcheck.project.launch_files import LaunchFiles
from leakcheck.project.relevance import Relevance
from leakcheck.project.survey import ANY_NAME, Mention, Survey, base_name

# One evaluation script is enough to excuse a final fit, so only the nearest are interpreted.
MAX_EVALUATION_SCRIPTS = 8


class Entries:
    def __init__(
        self,
        survey: Survey,
        modules: Modules,
        bounds: Bounds,
        launch_files: LaunchFiles,
        relevance: Relevance,
    ) -> None:
        self._relevance = relevance
        self._launch_files = launch_files
        self._survey = survey
        self._modules = modules
        self._bounds = bounds
        self._imported: dict[Path, set[Path]] = {}
        self._project_of = cache(self._find_project)

    def among(self, files: Collection[Path]) -> set[Path]:
        """Those that handle data or models, themselves or through what they import."""
        chosen = set(filter(self._survey.is_data_like, files))
        plain = set(files) - chosen
        chosen = closure(chosen, lambda module: self._importers(module, within=plain))
        return self._relevance.sifted(chosen)

    def around(self, named: list[Path]) -> set[Path]:
        """The code that the named files can affect, and the code that can affect any of that."""
        texts = self._survey.texts
        related = closure((path for path in named if path in texts), self._importers)
        related.update(named)
        related |= closure(self._wired_to(related), self._importers, known=related)
        self._extend(related, downstream=True)
        used = self._extend(related, downstream=False)
        chosen = self.among(used & texts.keys()) & related
        return chosen | self._evaluation_scripts(chosen)

    def _wired_to(self, related: set[Path]) -> set[Path]:
        """Frameworks and command lines lead to code and settings without any import."""
        survey = self._survey
        wired = {path for path in related if path not in survey.texts or survey.is_data_like(path)}
        projects = set(map(self._project_of, wired))
        wiring = filter(survey.is_wiring, survey.texts if wired else ())
        found = {path for path in wiring if self._project_of(path) in projects}
        return found | (self._launch_files.run_with(related) if wired else set())

    def _extend(self, related: set[Path], downstream: bool) -> set[Path]:
        """Add the readers of what they write, or the writers of what they read, and so on.

        Returns them with all that they import.
        """
        searched: set[Path] = set()
        fresh = set(related)
        while fresh:
            active = filter(self._may_write, fresh) if downstream else fresh
            used = closure(active, self.imports, known=searched)
            searched |= used
            partners = {p for path in used for p in self._partners(path, downstream, related)}
            fresh = closure(partners, self._importers, known=related)
            if not downstream:
                fresh = set(filter(self._may_write, fresh))
            related |= fresh
        return searched

    def _may_write(self, path: Path) -> bool:
        return any(map(self._survey.may_write, closure([path], self.imports)))

    def _partners(self, path: Path, downstream: bool, known: set[Path]) -> Iterator[Path]:
        mentions = self._survey.mentions(path)
        if path not in self._survey.texts:
            # A table or a settings file leads to the code that names it.
            mentions = mentions | {Mention(base_name(path.name), reads=True, writes=True)}
        for mention in mentions:
            if not (mention.writes if downstream else mention.reads):
                continue
            for other, theirs in self._survey.mentions_like(mention.name):
                is_exact = theirs.name == mention.name and not mention.name.startswith(ANY_NAME)
                is_loading = not downstream and mention.name == path.name.lower()
                meets = theirs.reads if downstream or is_loading else theirs.writes
                if meets and other not in known and self._share_files(path, other, is_exact):
                    yield other

    def _share_files(self, one: Path, other: Path, by_exact_name: bool) -> bool:
        """Whether a file name in both can mean one file. Across projects, a path must lead over."""
        ours, theirs = self._project_of(one), self._project_of(other)
        if ours == theirs or not by_exact_name:
            return ours == theirs
        return self._may_reach(one, ours, theirs) or self._may_reach(other, theirs, ours)

    def _may_reach(self, file: Path, start: Path, goal: Path) -> bool:
        """Whether a file of the project `start` may hold a path into the project `goal`."""
        if file not in self._survey.texts:
            is_settings = file.name.endswith(DOCUMENT_ENDINGS)
            return is_under(goal, start) or (is_settings and is_under(start, goal))
        text = self._survey.texts[file] or b""
        if is_under(start, goal):
            return b"../" in text or b"parent" in text
        if b"../" in text and file.parent == start and start.parent == goal.parent:
            return True
        return bool(re.search(rb"""["'/]%s["'/]""" % re.escape(os.fsencode(goal.name)), text))

    def _find_project(self, path: Path) -> Path:
        """A folder of data alone is no project, whatever else it holds."""
        while path.parent not in self._survey.code_folders and path.parent != path:
            path = path.parent
        return self._bounds.project_of(path)

    def _evaluation_scripts(self, chosen: set[Path]) -> set[Path]:
        """Those that could show that a model trained here is evaluated elsewhere."""
        survey = self._survey
        lacking = {
            path.parent: path
            for path in chosen
            if not survey.shows_split(path)
            and any(map(survey.may_fit, closure([path], self.imports)))
        }
        candidates = [path for path in survey.texts if lacking and survey.may_evaluate(path)]
        candidates = [path for path in candidates if survey.is_data_like(path)]
        nearest: set[Path] = set()
        for folder, path in lacking.items():
            project = self._project_of(path)
            fellows = [other for other in candidates if self._project_of(other) == project]
            fellows.sort(key=lambda other: -_shared_depth(other, folder))
            nearest.update(fellows[:MAX_EVALUATION_SCRIPTS])
        return nearest

    def imports(self, path: Path) -> set[Path]:
        if path not in self._imported:
            names = {
                (".".join(parts[:length]), level)
                for dotted, level in self._survey.imports(path)
                for parts in [dotted.split(".")]
                for length in range(1, len(parts) + 1)
            }
            found = (self._modules.find(dotted, path, level) for dotted, level in names)
            self._imported[path] = {file for file in found if file in self._survey.texts and file}
        return self._imported[path]

    def _importers(self, module: Path, within: set[Path] | None = None) -> list[Path]:
        if within is not None and not within:
            return []
        candidates = self._survey.may_import(module)
        return [
            path
            for path in candidates
            if (within is None or path in within) and module in self.imports(path)
        ]


def _shared_depth(path: Path, folder: Path) -> int:
    pairs = zip(path.parts, folder.parts, strict=False)
    return next((depth for depth, (a, b) in enumerate(pairs) if a != b), len(folder.parts))
