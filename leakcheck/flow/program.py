"""Trace a project's scripts and notebooks, each writer of a file before its readers."""

from __future__ import annotations

import sys
import threading
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

from leakcheck.core.errors import describe
from leakcheck.core.places import Place, Skipped
from leakcheck.facts.records import Facts, Gap
from leakcheck.facts.rows import Rows
from leakcheck.flow import gaps
from leakcheck.flow.freezing import Freezer
from leakcheck.flow.language.interpreter import Interpreter
from leakcheck.flow.prompts import prompts_of
from leakcheck.flow.running.inputs import Files, Headers, Profiled
from leakcheck.flow.running.own_calls import OwnCalls
from leakcheck.flow.running.run import Meaning, Shared
from leakcheck.flow.running.saved_files import SavedFiles
from leakcheck.flow.state.budget import OverBudget
from leakcheck.flow.state.heap import HEAP
from leakcheck.flow.state.values import forget_holes

MAX_ROUNDS = 3
RECURSION_LIMIT = 12_000
_ALONE = threading.Lock()  # there is one heap


def trace(
    entries: Sequence[Path],
    files: Files,
    headers: Headers,
    profiled: Profiled = lambda _: None,
    calls: OwnCalls[Meaning] | None = None,
) -> Facts:
    """Interpret each entry, and the project modules that it imports."""
    shared = Shared(files, headers, SavedFiles(), profiled, calls or OwnCalls())
    stage = partial(_likely_stage, files)
    limit = sys.getrecursionlimit()
    _ALONE.acquire()
    sys.setrecursionlimit(max(limit, RECURSION_LIMIT))
    HEAP.reset()
    try:
        runs = {entry: _run(entry, shared) for entry in sorted(entries, key=stage)}
        for _ in range(MAX_ROUNDS):
            if not (order := _better_order(list(runs), shared.storage, files)):
                break
            shared.storage.forget(set(order))
            for entry in order:
                del runs[entry]
                runs[entry] = _run(entry, shared)
        # A function that nothing calls may itself call those of the modules that it imports.
        for entry in sorted(runs, key=lambda entry: -shared.imported.get(entry, sys.maxsize)):
            if entry not in shared.launched:
                _guarded(runs[entry], runs[entry].run_uncalled)
        return _gathered([runs[entry] for entry in entries if entry not in shared.launched], files)
    finally:
        sys.setrecursionlimit(limit)
        forget_holes()
        _ALONE.release()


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
    if run.has_stopped:
        return
    try:
        with run.running():
            work()
    except (OverBudget, RecursionError) as error:
        cause = str(error) if isinstance(error, OverBudget) else "it is nested too deeply"
        skip = Skipped("code", Place(run.entry), f"not followed to its end: {cause}")
    except Exception as error:
        skip = Skipped("code", Place(run.entry), crash_reason(error), unreadable=True)
    else:
        return
    run.has_stopped = True
    run.drafts.skipped.append(skip)
    for model in run.drafts.models:
        model.gaps.append(Gap(model.place, "its script was not followed to its end"))


def crash_reason(error: Exception) -> str:
    return f"internal error while following it: {describe(error)}"


def _better_order(order: list[Path], storage: SavedFiles, files: Files) -> list[Path]:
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
        owners = {saved.entry for saved in saves if not saved.is_table}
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
    unsure: defaultdict[Path, set[Rows]] = defaultdict(set)
    for run in runs:
        unsure[files.project_of(run.entry)] |= run.scored_untrained
    models = [m for run in runs for m in gaps.models_of(run, unsure[files.project_of(run.entry)])]
    training = {files.project_of(model.entry) for model in models}
    idle = (run for run in runs if files.project_of(run.entry) not in training)
    models += (model for run in idle for model in gaps.faint_suspects(run))
    drafts = [run.drafts for run in runs]
    freezer = Freezer(files.root, {step for each in drafts for step in each.sees_labels})
    projects = {files.project_of(run.entry) for run in runs if run.drafts.evaluates}

    def evaluates(run: Interpreter) -> bool:
        is_script = run.entry.suffix.lower() != ".ipynb"
        return run.drafts.evaluates or (is_script and files.project_of(run.entry) in projects)

    return Facts(
        tuple(map(freezer.model, models)),
        tuple(freezer.plain(source) for each in drafts for source in each.sources),
        tuple(freezer.file(file) for each in drafts for file in each.written),
        tuple(freezer.file(file) for each in drafts for file in each.metric_files),
        tuple(
            output._replace(scores=tuple(map(freezer.score, scores)))
            for each in drafts
            for output, scores in each.outputs
        ),
        frozenset(run.entry for run in runs if evaluates(run)),
        tuple(skip for each in drafts for skip in each.skipped),
        tuple(freezer.plain(prompt) for each in drafts for prompt in prompts_of(each)),
    )
