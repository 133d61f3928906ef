"""Trace a project's scripts and notebooks, each writer of a file before its readers."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from functools import partial
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

from leakcheck.core.places import Place, Skipped
from leakcheck.facts.records import Facts
from leakcheck.flow import gaps
from leakcheck.flow.inputs import Files, Headers
from leakcheck.flow.interpreter import Interpreter
from leakcheck.flow.run import Shared
from leakcheck.flow.storage import Storage
from leakcheck.flow.table import Table
from leakcheck.flow.values import OverBudget, forget_holes

MAX_ROUNDS = 3
RECURSION_LIMIT = 4000


def trace(entries: Sequence[Path], files: Files, headers: Headers) -> Facts:
    """Interpret each entry, and the project modules that it imports."""
    shared = Shared(files, headers, Storage())
    stage = partial(_likely_stage, files)
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(max(limit, RECURSION_LIMIT))
    try:
        runs = {entry: _run(entry, shared) for entry in sorted(entries, key=stage)}
        for _ in range(MAX_ROUNDS):
            if not (order := _better_order(list(runs), shared.storage, files)):
                break
            shared.storage.forget(set(order))
            for entry in order:
                del runs[entry]
                runs[entry] = _run(entry, shared)
        for run in runs.values():
            _guarded(run, run.run_uncalled)
    finally:
        sys.setrecursionlimit(limit)
        forget_holes()
    return _gathered([runs[entry] for entry in entries], files)


def _likely_stage(files: Files, entry: Path) -> int:
    """Preparing, training, then the rest. A good guess saves running scripts twice."""
    code = files.code(entry)
    text = "".join(cell.source for cell in code.cells) if code else ""
    writes = any(word in text for word in (".to_csv(", ".to_parquet(", "dump(", ".save"))
    return 2 if not writes else int(".fit(" in text or ".predict(" in text)


def _run(entry: Path, shared: Shared) -> Interpreter:
    shared.storage.loaded.pop(entry, None)
    run = Interpreter(shared, entry)
    _guarded(run, run.run_entry)
    return run


def _guarded(run: Interpreter, work: Callable[[], None]) -> None:
    """One file's failure costs that file alone, and what it showed so far may be incomplete."""
    if run.facts.skipped:
        return
    try:
        work()
    except (OverBudget, RecursionError) as error:
        reason = str(error) if isinstance(error, OverBudget) else "it is nested too deeply"
        run.facts.skipped.append(
            Skipped("code", Place(run.entry), f"not followed to its end: {reason}")
        )
    except Exception as error:
        run.facts.failures.append((run.entry, error))
        reason = f"internal error while following it: {type(error).__name__}: {error}"
        run.facts.skipped.append(Skipped("code", Place(run.entry), reason, unreadable=True))
    else:
        return
    for model in run.facts.models:
        model.escaped = True


def _better_order(order: list[Path], storage: Storage, files: Files) -> list[Path]:
    """The entries that must run again because a writer ran after its reader, writers first."""
    inputs = {
        entry: [
            s for address in addresses for s in storage.writers(address, files) if s.entry != entry
        ]
        for entry, addresses in storage.loaded.items()
    }
    position = {entry: index for index, entry in enumerate(order)}
    stale = {e for e in inputs if any(position[saved.entry] > position[e] for saved in inputs[e])}
    while True:
        readers = {entry for entry in inputs if any(s.entry in stale for s in inputs[entry])}
        # A model keeps the scores that a stale reader gave it, so it is made anew.
        saves = (saved for entry in stale for saved in inputs.get(entry, ()))
        owners = {saved.entry for saved in saves if not isinstance(saved.value, Table)}
        if readers | owners <= stale:
            break
        stale |= readers | owners
    graph = {e: sorted({s.entry for s in inputs.get(e, ())} & stale) for e in sorted(stale)}
    while True:
        try:
            return list(TopologicalSorter(graph).static_order())
        except CycleError as cycle:
            writer, reader = cycle.args[1][:2]
            graph[reader].remove(writer)


def _gathered(runs: list[Interpreter], files: Files) -> Facts:
    facts = Facts()
    unsure = {files.project_of(run.entry) for run in runs if run.scores_unknown_model}
    for run in runs:
        gaps.settle(run, scored_elsewhere=files.project_of(run.entry) in unsure)
        facts.models += run.facts.models
        facts.sources += run.facts.sources
        facts.written += run.facts.written
        facts.metric_files += run.facts.metric_files
        facts.outputs += run.facts.outputs
        facts.skipped += run.facts.skipped
        facts.failures += run.facts.failures
        facts.evaluating |= run.facts.evaluating
    projects = {files.project_of(entry) for entry in facts.evaluating}
    scripts = (run.entry for run in runs if run.entry.suffix.lower() != ".ipynb")
    facts.evaluating |= {entry for entry in scripts if files.project_of(entry) in projects}
    return facts
