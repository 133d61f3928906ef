"""Check generated and damaged programs, and print a small one for each crash or hang.

No program is run. The exit status is 1 if any fault was found.
"""

from __future__ import annotations

import argparse
import ast
import resource
import signal
import sys
import tempfile
import time
import traceback
import warnings
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

from fuzz_programs import FILES, Programs

from leakcheck.engine.intake import read_project
from leakcheck.engine.job import Job
from leakcheck.engine.pipeline import conclude
from leakcheck.engine.scope import NamedPaths
from leakcheck.flow import program
from leakcheck.project.settings import Settings
from leakcheck.rulebook.registry import all_rules

MAX_SECONDS = 5
MAX_BYTES = 4 << 30


class Hang(BaseException):
    """Not an `Exception`, which leakcheck would catch."""


class Fault(NamedTuple):
    where: str  # equal for faults with one cause
    detail: str


def prepared(folder: Path) -> Path:
    for name, content in FILES.items():
        (folder / name).write_text(content, encoding="utf-8")
    return folder.resolve()


def fault_in(source: str, folder: Path) -> Fault | None:
    """Trace a program and run every rule on it."""
    script = folder / "train.py"
    script.write_text(source, encoding="utf-8")
    settings = Settings(folder, select=tuple(all_rules()))
    job = Job("check", settings, NamedPaths(settings, [script], folder), folder)
    with patch.object(program, "crash_reason", wraps=program.crash_reason) as crashes:
        intake = read_project(job)
    for crash in crashes.call_args_list:
        return _described(*crash.args)
    for failure in conclude(job, intake).result.failures:
        if not failure.unreadable:
            return Fault(failure.reason.partition(": ")[2].partition(": ")[0], failure.reason)
    return None


def _described(error: BaseException) -> Fault:
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if "leakcheck" in Path(frame.filename).parts]
    places = [f"{Path(frame.filename).name}:{frame.lineno}" for frame in own[:-4:-1]]
    where = f"{type(error).__name__} at {places[0]}"
    return Fault(where, f"{str(error)[:100]}: `{own[-1].line}` from {', '.join(places[1:])}")


def _interrupt(*_: object) -> None:
    raise Hang(f"no end within {MAX_SECONDS} s")


def _timed(source: str, folder: Path) -> Fault | None:
    signal.setitimer(signal.ITIMER_PROF, MAX_SECONDS)
    try:
        return fault_in(source, folder)
    except (Hang, Exception) as error:
        return _described(error)
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


def shrunk(source: str, fault: Fault, folder: Path) -> str:
    """The program without the statements and arguments that the fault does not need."""
    tree, deadline = ast.parse(source), time.process_time() + MAX_SECONDS
    for node in ast.walk(tree):
        for field in ("body", "orelse", "args", "keywords", "elts", "names"):
            items = getattr(node, field, None)
            width = len(items) if isinstance(items, list) else 0
            while width and time.process_time() < deadline:
                for start in reversed(range(0, len(items), width)):
                    whole = items[:]
                    del items[start : start + width]
                    found = time.process_time() < deadline and _timed(ast.unparse(tree), folder)
                    if not found or found.where != fault.where:
                        items[:] = whole
                width //= 2
    return ast.unparse(tree)


def sources(programs: Programs, scripts: list[Path]) -> Iterator[str]:
    for turn in count():
        if not scripts or turn % 2:
            yield programs.repeated() if turn % 5 == 0 else programs.generated()
            continue
        try:
            yield programs.mutated(programs.random.choice(scripts).read_text(encoding="utf-8"))
        except (SyntaxError, ValueError, RecursionError):
            continue  # it is not Python 3


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path, help="of scripts to damage")
    parser.add_argument("--minutes", type=float, default=1, help="of CPU time")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    scripts = sorted(path for folder in options.folders for path in folder.rglob("*.py"))
    warnings.simplefilter("ignore")
    resource.setrlimit(resource.RLIMIT_DATA, (MAX_BYTES, MAX_BYTES))
    signal.signal(signal.SIGPROF, _interrupt)
    seen: set[str] = set()
    with tempfile.TemporaryDirectory() as name:
        folder = prepared(Path(name))
        for done, source in enumerate(sources(Programs(folder, options.seed), scripts), 1):
            if (fault := _timed(source, folder)) and fault.where not in seen:
                seen.add(fault.where)
                print(f"## {fault.where}: {fault.detail}")
                print(shrunk(source, fault, folder), end="\n\n", flush=True)
            if (minutes := time.process_time() / 60) >= options.minutes:
                print(f"{done:,} programs in {minutes:.1f} CPU minutes: {len(seen)} faults")
                break
    return 1 if seen else 0


if __name__ == "__main__":
    sys.exit(main())
