"""Running one entry: its cells, the modules that it imports, and functions that nothing calls."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence, Sized
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from leakcheck.core.places import Place
from leakcheck.facts.records import Gap, ShownOutput
from leakcheck.flow.language.statements import Statements
from leakcheck.flow.operations import dispatch, learning
from leakcheck.flow.operations.coercion import held_values
from leakcheck.flow.operations.shown_tables import learn_from_output
from leakcheck.flow.running.handlers import STARTERS
from leakcheck.flow.running.run import Frame, Process, Shared, Site
from leakcheck.flow.running.skimming import (
    MAX_ALLOWANCE,
    UNCALLED_ALLOWANCE,
    UNCALLED_PATIENCE,
    callees_of,
)
from leakcheck.flow.state.drafts import ModelDraft, UnknownStep
from leakcheck.flow.state.heap import HEAP, Journal, Snapshot, restore, state_of
from leakcheck.flow.state.paths import PATHS, TOO_MANY, current
from leakcheck.flow.state.plain_data import lifted
from leakcheck.flow.state.table import Table
from leakcheck.flow.state.values import (
    Class,
    Function,
    Instance,
    Library,
    Module,
    Partial,
    Unknown,
    Value,
    blend,
    is_certain,
    items_of,
)

if TYPE_CHECKING:
    from leakcheck.project.code import Cell

_NO_CALLER = "it goes to a caller that is not in the project"
# Sifting misses a caller that finds a function at run time, as in a registry.
_SCORE_LEAVES = "its score goes to a caller that was not followed, and may steer a choice there"


class Interpreter(Statements):
    """Modules that only define things are loaded once, and shared by all of a project's entries.

    So whatever an entry changes in them is taken back when it pauses.
    """

    def __init__(self, shared: Shared, entry: Path) -> None:
        with HEAP.apart(shared.new_era()):
            super().__init__(shared, entry)
        self._clock = self._era = shared.new_era()
        self.written.born = self._era
        self._changes: list[Snapshot] = []  # each with the state that the entry left it in
        self._scripts: tuple[Path, ...] = ()  # those that are running as jobs
        self._is_sharing = False  # modules are being loaded for all entries
        self._own_reached: set[Path] = set()  # by those, among the modules that are not shared

    @contextmanager
    def running(self) -> Iterator[None]:
        journal: Journal = {}
        HEAP.clock, HEAP.floor, HEAP.journal = self._clock, self._era, journal
        PATHS.reset(self.loops, lambda: self.place(self.statement))
        for owner, state in self._changes:
            HEAP.keep(owner)
            restore(owner, state)
        try:
            yield
        finally:
            self._clock = HEAP.clock
            self.shared.storage.contents[self.entry] = dict(self.written)
            self._changes = [
                Snapshot(owner, dict(state_of(owner))) for owner, _ in journal.values()
            ]
            for owner, before in journal.values():
                restore(owner, before)

    def run_entry(self) -> None:
        site = self.at(self.statement)
        for task in self.shared.files.tasks(self.entry)[:1]:
            given = task.arguments if not task.function else {}
            self.injected = {name: lifted(value) for name, value in given.items()}
        site.receiver = self._load(self.entry, "__main__")
        for start in STARTERS:
            self.operate(partial(start, site))
        reads_options = self.process.words is not None
        lines = self.shared.files.command_lines(self.entry) if reads_options else []
        for words in lines[1:]:
            if self.steps < MAX_ALLOWANCE:
                self._run_again(words)
        if reads_options and any(map(_has_merged_paths, self.drafts.models)):
            PATHS.pins_options = True  # the one path that the project takes can still show a fault
            self._run_again(lines[0] if lines else ())
            PATHS.pins_options = False

    def _run_again(self, words: Sequence[str]) -> None:
        for owner, before in HEAP.journal.values():
            restore(owner, before)
        self.run_script(self.entry, Process(words))

    def run_script(self, path: Path, process: Process) -> None:
        """In a process of its own, which shares only files with this one."""
        if path in self._scripts:
            return
        if path != self.entry:
            self.shared.launched.add(path)
        outer = self.process, self.modules, self.seeded, self._scripts
        self.process, self.modules, self.seeded = process, {}, False
        started, self.started, options, self.options = (
            self.started,
            self.tick(),
            self.options,
            set(),
        )
        self._scripts = (*self._scripts, path)
        self.attend()
        try:
            self._load(path, "__main__")
        finally:
            self.process, self.modules, self.seeded, self._scripts = outer
            self.started, self.options = started, options

    def import_file(self, path: Path, name: str) -> Module:
        project = self.project
        self.shared.footprint.share(path)
        self.shared.imports.setdefault(self.frame.module.path, set()).add(path)
        if module := self.modules.get(path):
            if self.shared.modules.get((project, path)) is not module:
                self._own_reached.add(path)
            return module
        if module := self.shared.modules.get((project, path)):
            self.drafts.skipped += module.skipped
            return module
        effects = self._effects()
        # One that is loaded in a branch, or after a change to a shared one, may depend on that.
        if self._is_sharing or any(effects[:3]) or HEAP.floor != self._era or HEAP.journal:
            return self._load(path, name)
        known, self._is_sharing, self._own_reached = len(self.modules), True, set()
        try:
            with HEAP.apart(self.shared.new_era()) as changes:
                module = self._load(path, name)
        finally:
            self._is_sharing = False
        loaded = dict(list(self.modules.items())[known:])
        if self._effects() == effects and self._own_reached <= loaded.keys():
            self.shared.modules.update(((project, path), each) for path, each in loaded.items())
        else:
            HEAP.journal.update(changes)
        return module

    def _effects(self) -> tuple[object, ...]:
        """What a module's top level can do for the running entry alone."""
        drafts, storage = self.drafts, self.shared.storage
        made: list[Sized] = [drafts.models, drafts.suspects, drafts.sources]
        made += self.scores, self.wiring, self.singletons, self.options
        files = len(storage.loaded.get(self.entry, ())), storage.saves
        return self.seeded, self.embeds, self.process.words is not None, files, *map(len, made)

    def _load(self, path: Path, name: str) -> Module:
        module = Module(path, name)
        if name != "__main__":  # as in Python, importing the running script runs it again
            self.modules[path] = module
        elif path == self.entry:
            module.scope.names.update(self.injected)
        code = self.shared.files.code(path)
        outer = getattr(self, "frame", None), self.statement
        listed = len(self.drafts.skipped)
        for cell in code.cells if code else ():
            self.frame = Frame(module.scope, module, cell.number)
            if cell.number is None:
                self.execute(cell.tree.body if cell.tree else [])
            else:
                self._run_cell(cell, path)
        self.frame, self.statement = outer[0] or Frame(module.scope, module, None), outer[1]
        module.skipped = tuple(dict.fromkeys(self.drafts.skipped[listed:]))
        if name != "__main__":
            self.shared.imported.setdefault(path, len(self.shared.imported))
        return module

    def _run_cell(self, cell: Cell, path: Path) -> None:
        body = cell.tree.body if cell.tree else []
        first_score, self.notebook_outputs, self.last_value = len(self.scores), [], None
        self.execute(body)
        shown = self.last_value if body and isinstance(body[-1], ast.Expr) else None
        if isinstance(shown, Table) and isinstance(getattr(body[-1], "value", None), ast.Name):
            self.show_table("frame", shown)
        elif shown is not None:
            learning.mention(self.at(body[-1]), shown)
        learn_from_output(cell, self.notebook_outputs, self.shown_tables)
        scores = tuple(self.scores[first_score:])
        for score in scores:
            score.value_shown = cell.output or None
        if path == self.entry:
            place = Place(path, 1, cell.number)
            shown_output = ShownOutput(place, cell.output, cell.execution_count, ())
            self.drafts.outputs.append((shown_output, scores))

    def import_names(self, node: ast.Import | ast.ImportFrom) -> None:
        if isinstance(node, ast.Import):
            for alias in node.names:
                bound = alias.name if alias.asname else alias.name.partition(".")[0]
                self.import_module(alias.name)
                self.bind(alias.asname or bound, self.import_module(bound))
            return
        source = self.import_module(node.module or "", node.level)
        for alias in node.names:
            if alias.name != "*":
                self.bind(
                    alias.asname or alias.name, self.attribute(source, alias.name, self.at(node))
                )
            elif isinstance(source, Module):
                self._import_listed(source)
                named = source.scope.names.items()  # through `globals()`, a name may be unknown
                public = ((k, v) for k, v in named if isinstance(k, str) and k[:1] != "_")
                self.frame.scope.names.update(list(public))
                self.frame.module.starred += source.starred
            elif isinstance(source, Library):
                self.frame.module.starred.append(source.name)

    def _import_listed(self, package: Module) -> None:
        """The modules in a package's `__all__`. One that is computed lists its whole folder."""
        listed = current(package.scope.names.get("__all__"))
        if package.path.name != "__init__.py" or listed is None:
            return
        names = [str(n) for n in items_of(listed) if isinstance(n, str) and is_certain(n)]
        if len(names) < len(items_of(listed)):
            paths = self.shared.files.matching(f"{package.path.parent}/*.py", self.entry)
            names = [Path(path).stem for path in paths]
        for name in names:
            if name not in package.scope.names and name[:1] != "_":
                self.frame.scope.names[name] = self.submodule(package, name)

    def import_module(self, dotted: str, level: int = 0) -> Value:
        files, importer = self.shared.files, self.frame.module.path
        if (path := files.module(dotted, importer, level)) is not None:
            package = dotted.rpartition(".")[0]
            if package and (above := files.module(package, importer, level)):
                self.import_file(above, package)  # it may fill a registry
            return self.import_file(path, dotted)
        return Unknown() if level or not dotted else dispatch.library_member(dotted)

    def submodule(self, package: Module, name: str) -> Value:
        is_package = package.path.name == "__init__.py" or not package.path.suffix
        inside = package.path if package.path.suffix else package.path / "__init__.py"
        path = self.shared.files.module(name, inside, 1) if is_package else None
        return (
            self.import_file(path, name)
            if path
            else dispatch.unbound_name(name, package.starred, self.shared.calls)
        )

    def uncalled(self) -> list[Function]:
        """This file's functions that nothing has called, callers before those that they call."""
        idle = self.shared.files.idle(self.entry)
        own = [
            function
            for function in self.functions
            if function.module.path == self.entry
            and function.module.scope.names.get("__name__") == "__main__"
            and function.node not in self.shared.called
            and function.scope is function.module.scope
            and getattr(function.owner or function.node, "name", "") not in idle
            and not _is_test(function)
        ]
        if len(own) < 2:
            return own
        used = {name for function in own for name in callees_of(function.node)}
        return sorted(own, key=lambda function: getattr(function.node, "name", "") in used)

    def run_uncalled(self) -> None:
        instances: dict[Class, Instance] = {}
        had_data, self.skims_after = self.has_data, self.steps + UNCALLED_ALLOWANCE
        if is_sifted := self.shared.files.is_sifted(self.entry):
            self.patience = self.steps + UNCALLED_PATIENCE
        for function in self.uncalled():
            self.has_data = had_data
            if function.node in self.shared.called or self.passes_over(function):
                continue
            self.frame = Frame(function.scope, function.module, function.cell)
            self.statement = (
                function.node if isinstance(function.node, ast.stmt) else self.statement
            )
            site, owner = Site(self, function.node, []), function.owner
            callee: Value = function
            if owner and function.binding != "staticmethod":
                if owner not in instances:
                    instances[owner] = self.instantiate(owner, site.having())
                if function.node in self.shared.called or instances[owner].core.kind == "network":
                    continue
                is_of_class = function.binding == "classmethod"
                callee = Partial(function, (owner if is_of_class else instances[owner],))
            first_model, first_orphan = len(self.drafts.models), len(self.orphans)
            result = self.call(callee, site)
            if len(function.node.args.args) > len(function.defaults) + bool(owner):
                # A metric of its caller's values is no sign of a model that is scored here.
                self.orphans[first_orphan:] = filter(None, self.orphans[first_orphan:])
            # Whoever calls it may go on to score what it returns or keeps.
            gap = Gap(site.place._replace(end_line=None, end_column=None), _NO_CALLER)
            learning.escape(held_values(result), gap)
            made = self.drafts.models[first_model:]
            scored = {model.place for model in made if model.scores}  # a last refit needs no score
            kept = instances[owner].attrs.values() if owner in instances else ()
            for model in made:
                if owner is not None or model.place not in scored:
                    model.escape = model.escape or Gap(model.place, _NO_CALLER)
                if is_sifted and model.scores and blend(result, *kept).scores:
                    model.gaps.append(gap._replace(reason=_SCORE_LEAVES, upstream=False))


def _has_merged_paths(model: ModelDraft) -> bool:
    marks = (step.gap for step in model.features.steps if isinstance(step, UnknownStep))
    return any(gap.reason == TOO_MANY for gap in (*model.gaps, *marks))


def _is_test(function: Function) -> bool:
    """pytest's tests and fixtures fit toy rows on purpose."""
    node = function.node
    if isinstance(node, ast.Lambda):
        return False
    if any("fixture" in ast.dump(decorator) for decorator in node.decorator_list):
        return True
    owner = function.owner
    if owner and (owner.name.startswith("Test") or any("TestCase" in n for n in owner.libraries)):
        return True
    stem = function.module.path.stem
    return node.name.startswith("test") and (stem.startswith("test_") or stem.endswith("_test"))
