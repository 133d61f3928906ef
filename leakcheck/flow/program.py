"""Trace a project's scripts and notebooks, each writer of a file before its readers."""

from __future__ import annotations

import sys
import threading
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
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
from leakcheck.flow.packing import deep_recursion
from leakcheck.flow.prompts import prompts_of
from leakcheck.flow.running.footprints import Footprint, tied
from leakcheck.flow.running.inputs import Files, Headers, Profiled
from leakcheck.flow.running.own_calls import OwnCalls
from leakcheck.flow.running.run import Meaning, Shared
from leakcheck.flow.running.saved_files import SavedFiles
from leakcheck.flow.state.budget import OverBudget
from leakcheck.flow.state.drafts import ModelDraft
from leakcheck.flow.state.values import forget_holes
from leakcheck.flow.traced_groups import EntryFacts, TracedGroup

MAX_ROUNDS = 3
_ALONE = threading.Lock()  # there is one heap


def trace_groups(
    entries: Sequence[Path],
    files: Files,
    headers: Headers,
    profiled: Profiled = lambda _: None,
    calls: OwnCalls[Meaning] | None = None,
) -> list[TracedGroup]:
    """Interpret each entry, and the project modules that it imports."""
    shared = Shared(files, headers, SavedFiles(), profiled, calls or OwnCalls())
    with _ALONE, deep_recursion():
        try:
            runs = _on_roomy_stack(partial(_runs, entries, shared))
            kept = [runs[entry] for entry in entries if entry not in shared.launched]
            models = _models(kept)
            groups = tied([runs[entry].shared.footprint for entry in entries], files)
            return [_frozen([runs[entries[at]] for at in group], models) for group in groups]
        finally:
            forget_holes()


def _on_roomy_stack(work: Callable[[], dict[Path, Interpreter]]) -> dict[Path, Interpreter]:
    """CPython maps memory for its frames 16 kB at a time, and unmaps each block on leaving it.

    Deep recursion does that without end, unless a huge frame has made it map one large block.
    """
    return work()


_on_roomy_stack.__code__ = _on_roomy_stack.__code__.replace(co_stacksize=2**17)


def _runs(entries: Sequence[Path], shared: Shared) -> dict[Path, Interpreter]:
    in_stages = sorted(entries, key=partial(_likely_stage, shared.files))
    runs = {entry: _run(entry, shared.seen_by(entry)) for entry in in_stages}
    order: list[Path] = []
    for _ in range(MAX_ROUNDS):
        earlier, order = order, _better_order(runs, shared.storage)
        if not order or order == earlier:  # in a cycle, some reader always comes too soon
            break
        shared.storage.forget(set(order))
        for entry in order:
            runs[entry] = _run(entry, runs.pop(entry).shared)
    # A function that nothing calls may itself call those of the modules that it imports.
    for entry in sorted(runs, key=lambda entry: -shared.imported.get(entry, sys.maxsize)):
        if entry not in shared.launched:
            _guarded(runs[entry], runs[entry].run_uncalled)
    return runs


def _likely_stage(files: Files, entry: Path) -> int:
    """Generating, preparing, training, then the rest. A good guess saves running scripts twice."""
    code = files.code(entry)
    text = "".join(cell.source for cell in code.cells) if code else ""
    if "load_state_dict(" in text and "optim" not in text:
        return 3  # it tests a checkpoint
    writes_table = ".to_csv(" in text or ".to_parquet(" in text
    if not (writes_table or "dump(" in text or ".save" in text):
        return 2
    if ".fit(" in text or ".predict(" in text:
        return 1
    return -1 if writes_table and not any(word in text for word in ("read_", ".load")) else 0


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


def _better_order(runs: Mapping[Path, Interpreter], storage: SavedFiles) -> list[Path]:
    """The entries that must run again because a writer ran after its reader, writers first."""
    inputs = {
        entry: [
            s for each in addresses for s in runs[entry].shared.writers(each) if s.entry != entry
        ]
        for entry, addresses in storage.loaded.items()
    }
    position = {entry: index for index, entry in enumerate(runs)}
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


def _models(runs: list[Interpreter]) -> dict[Path, list[ModelDraft]]:
    unsure: defaultdict[Path, set[Rows]] = defaultdict(set)
    for run in runs:
        if rows := run.scored_untrained:
            unsure[run.project] |= rows
            run.shared.footprint.gives.add((gaps.SCORED_ELSEWHERE, run.project))
    return {run.entry: gaps.models_of(run, unsure[run.project]) for run in runs}


def _frozen(runs: list[Interpreter], models: Mapping[Path, list[ModelDraft]]) -> TracedGroup:
    kept = [run for run in runs if run.entry in models]
    sees_labels = {step for run in kept for step in run.drafts.sees_labels}
    freezer = Freezer(runs[0].shared.files.root, sees_labels, runs[0].shared.new_era())
    found = {}
    for run in kept:
        drafts = run.drafts
        facts = Facts(
            tuple(map(freezer.model, models[run.entry])),
            tuple(map(freezer.plain, drafts.sources)),
            tuple(map(freezer.file, drafts.written)),
            tuple(map(freezer.file, drafts.metric_files)),
            tuple(
                output._replace(scores=tuple(map(freezer.score, scores)))
                for output, scores in drafts.outputs
            ),
            skipped=tuple(drafts.skipped),
            prompts=tuple(map(freezer.plain, prompts_of(drafts))),
        )
        suspects = () if facts.models else tuple(map(freezer.model, gaps.faint_suspects(run)))
        found[run.entry] = EntryFacts(facts, run.project, drafts.evaluates, suspects)
    footprint = Footprint.united(run.shared.footprint for run in runs)
    return TracedGroup(tuple(run.entry for run in runs), found, footprint)
