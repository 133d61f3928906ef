#!/usr/bin/env python3
"""Time leakcheck as a whole process against a floor from the same run. See README.md."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import cache
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).resolve().parent
LEAKCHECK = ("-m", "leakcheck")
CLUSTER = str(HERE / "with_cluster.py")
# A floor times its own work, without Python's start and the imports, and prints both times.
TIMED = """\
import time, pathlib, warnings, {module}
warnings.simplefilter("ignore")
paths = sorted(pathlib.Path().{pattern})
cpu, wall = time.process_time(), time.perf_counter()
for path in paths:
    try:
        {call}
    except SyntaxError:
        pass
print(time.process_time() - cpu, time.perf_counter() - wall)
"""
FLOORS = {
    "ast.parse": ("ast", 'rglob("*.py")', "ast.parse(path.read_bytes())"),
    "json.loads": ("json", 'glob("*.ipynb")', "json.loads(path.read_bytes())"),
    "read_csv": ("pandas", 'glob("*.csv")', "pandas.read_csv(path)"),
    "read_parquet": ("pandas, pyarrow.parquet", 'glob("*.parquet")', "pandas.read_parquet(path)"),
}
FORMATS = ("text", "concise", "json", "sarif", "github", "gitlab")
PACKAGES = ("package-pip", "package-pandas", "package-scipy", "package-leakcheck")
METRICS = "metrics predictions.csv --truth y_true --prediction y_pred --score y_score"


class Case(NamedTuple):
    input: str  # a name that make_input.py knows
    command: str  # leakcheck's arguments, or Python code after `python:`
    floor: str  # a key of FLOORS, `import pandas`, or another case
    most: float | None = None  # the target, as a multiple of the floor
    megabytes: int | None = None  # the target for peak memory
    cached: bool = False
    edited: bool = False  # between the run that fills the cache and the one that counts
    wall: float | None = None  # the target for wall time, as a multiple of the floor's
    workers: int = 0  # of a Dask cluster on this machine


CASES = {
    "script": Case("script", "check", "import pandas", 0.5),
    "code": Case("code", "check", "ast.parse", 5),
    "code-cached": Case("code", "check", "ast.parse", 2, cached=True),
    "code-edited": Case("code", "check", "ast.parse", 2, cached=True, edited=True),
    "1m-csv": Case("1m-csv", "check", "read_csv", 1.5, 300, wall=1),
    "1m-cached": Case("1m-csv", "check", "read_csv", 0.2, cached=True),
    "1m-audit": Case("1m-csv", "audit", "read_csv", 6),
    "1m-profile": Case("1m-csv", "profile", "read_csv"),
    "1m-api": Case(
        "1m-csv", "python: import leakcheck; assert leakcheck.check().findings", "read_csv"
    ),
    "1m-parquet": Case("1m-parquet", "check", "read_parquet"),
    "10m-csv": Case("10m-csv", "check", "1m-csv", 11, 1000),
    "10m-parquet": Case("10m-parquet", "check", "1m-parquet", 11, 1000),
    "100m-local": Case("100m-parquet", "check", "10m-parquet", None, 2000),
    "100m-one-worker": Case("100m-parquet", "check", "100m-local", None, 2000, workers=1),
    "100m-two-workers": Case(
        "100m-parquet", "check", "100m-one-worker", None, 2000, wall=0.65, workers=2
    ),
    "join-csv": Case("join-csv", "check", "read_csv", 2, 1000),
    "join-parquet": Case("join-parquet", "check", "read_parquet", None, 1000),
    "repository": Case("repository", "check train.py", "ast.parse", 2),
    "1k-modules": Case("1k-modules", "check", "ast.parse"),
    "10k-modules": Case("10k-modules", "check", "1k-modules", 10, 150),
    **{name: Case(name, "check", "ast.parse", 5, 500) for name in PACKAGES},
    "rules": Case("script", "rules", "import pandas"),
    "wide": Case("wide", "check", "read_csv", None, 500),
    "wide-audit": Case("wide", "audit", "read_csv"),
    "long-text": Case("long-text", "check", "read_csv", None, 500),
    "longer-text": Case("longer-text", "check", "read_csv", None, 500),
    "classes": Case("classes", "check", "read_csv"),
    "classes-audit": Case("classes", "audit", "read_csv"),
    "partitions": Case("partitions", "check", "read_parquet"),
    "notebook": Case("notebook", "check", "json.loads"),
    "predictions": Case("predictions", METRICS, "read_csv"),
    **{
        f"{classes}-classes-{form}": Case(
            f"{classes}-classes", f"metrics predictions.csv --format {form}", *target
        )
        for form in FORMATS
        for classes, target in {"1k": ("read_csv",), "10k": (f"1k-classes-{form}", 3)}.items()
    },
    "findings-audit": Case("findings", "audit", "ast.parse"),
    **{
        f"findings-{form}": Case("findings", f"check --format {form}", "ast.parse")
        for form in FORMATS
    },
}


class Cost(NamedTuple):
    seconds: float  # of CPU, user and system, on all cores and in all processes
    wall: float
    megabytes: float = 0  # of the largest process
    output: str = ""
    has_findings: bool = False


class Failed(Exception):
    """A command did not do its job, so its time means nothing."""


def run(folder: Path, *arguments: str) -> Cost:
    """This process stays small, because a child's peak memory starts from its parent's."""
    environment = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        child = subprocess.Popen(
            [sys.executable, *arguments], cwd=folder, env=environment, stdout=output, stderr=errors
        )
        _, status, usage = os.wait4(child.pid, 0)
        wall = time.perf_counter() - start
        child.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        errors.seek(0)
        complaint = errors.read().strip()
        has_findings = child.returncode == 1 and (
            arguments[:2] == LEAKCHECK or arguments[0] == CLUSTER
        )
        if (child.returncode and not has_findings) or "Traceback (most recent" in complaint:
            raise Failed(f"exit {child.returncode}: {complaint[-200:]}")
        unit = 1 if sys.platform == "darwin" else 1024
        seconds = usage.ru_utime + usage.ru_stime
        return Cost(seconds, wall, usage.ru_maxrss * unit / 1e6, output.read(99), has_findings)


@contextmanager
def one_edit(folder: Path) -> Iterator[None]:
    """Add a line to the middle one, by size, of the scripts that fit a model."""
    scripts = [path for path in sorted(folder.rglob("*.py")) if b".fit(" in path.read_bytes()]
    script = sorted(scripts, key=lambda path: path.stat().st_size)[len(scripts) // 2]
    before = script.read_bytes()
    script.write_bytes(before + b"\nedits = 1\n")
    try:
        yield
    finally:
        script.write_bytes(before)


class Bench:
    def __init__(self, options: argparse.Namespace, work: Path) -> None:
        self.options = options
        self.work = work
        self.cost = cache(self._cost)
        self.floor = cache(self._floor)

    def folder(self, name: str) -> Path:
        folder = self.work / f"{name}-{self.options.scale:g}"
        if not folder.exists():
            draft = self.work / "draft"
            shutil.rmtree(draft, ignore_errors=True)
            arguments = (name, draft, self.options.scale, self.options.clones.resolve())
            run(self.work, str(HERE / "make_input.py"), *map(str, arguments))
            (draft / "leakcheck.toml").touch()  # the root, wherever the folder lies
            draft.rename(folder)
        return folder

    def _cost(self, name: str) -> Cost:
        case = CASES[name]
        folder = self.folder(case.input)
        code = case.command.removeprefix("python: ")
        program = (CLUSTER, str(case.workers)) if case.workers else LEAKCHECK
        arguments = ("-c", code) if code != case.command else (*program, *case.command.split())
        costs = []
        for _ in range(self.options.repeat):
            shutil.rmtree(folder / ".leakcheck_cache", ignore_errors=True)
            shutil.rmtree(folder / "leakcheck-report", ignore_errors=True)
            (folder / "leakcheck-profile.json").unlink(missing_ok=True)
            if case.cached:
                run(folder, *arguments)
            with one_edit(folder) if case.edited else nullcontext():
                costs.append(run(folder, *arguments))
        is_faulty = case.command.startswith(("check", "audit")) and case.input != "code"
        if case.input in PACKAGES:
            if costs[0].has_findings:
                raise Failed("a false alarm")
        elif is_faulty and not costs[0].has_findings:
            raise Failed("the planted fault was not found")
        return min(costs)

    def _floor(self, floor: str, name: str) -> Cost:
        if floor in CASES:
            return self.cost(floor)
        repeats = range(self.options.repeat)
        if floor not in FLOORS:
            return min(run(self.work, "-c", floor) for _ in repeats)
        module, pattern, call = FLOORS[floor]
        code = TIMED.format(module=module, pattern=pattern, call=call)
        times = (run(self.folder(name), "-c", code).output.split() for _ in repeats)
        return min(Cost(float(cpu), float(wall)) for cpu, wall in times)

    def report(self, name: str) -> bool:
        """Print the case's row. False if it failed or missed a target."""
        case = CASES[name]
        try:
            cost, floor = self.cost(name), self.floor(case.floor, case.input)
        except Failed as error:
            print(f"| {name} | failed: {' '.join(str(error).split())} |", flush=True)
            return False
        ratio, wall_ratio = cost.seconds / floor.seconds, cost.wall / floor.wall
        targets = [
            (ratio, case.most, "x"),
            (wall_ratio, case.wall, "x wall"),
            (cost.megabytes, case.megabytes, " MB"),
        ]
        targets = [target for target in targets if target[1] and self.options.scale == 1]
        missed = [found > most for found, most, _ in targets]
        verdicts = ", ".join(
            f"{most}{unit} {'MISSED' if is_missed else 'met'}"
            for (_, most, unit), is_missed in zip(targets, missed, strict=True)
        )
        print(
            f"| {name} | {cost.seconds:.2f} | {case.floor} | {floor.seconds:.3f} | {ratio:.2f} "
            f"| {cost.wall:.2f} | {wall_ratio:.2f} | {cost.megabytes:.0f} | {verdicts} |",
            flush=True,
        )
        return not any(missed)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, epilog=f"cases: {', '.join(CASES)}")
    parser.add_argument("--only", nargs="+", default=[""], help="the cases whose names start so")
    parser.add_argument("--scale", type=float, default=1, help="of the inputs; 1 checks targets")
    parser.add_argument("--repeat", type=int, default=3, help="the quickest run counts")
    parser.add_argument("--work", type=Path, help="keep the inputs here, for the next run")
    parser.add_argument("--clones", type=Path, default=HERE / "clones", help="from fetch.py")
    options = parser.parse_args()
    names = [name for name in CASES if name.startswith(tuple(options.only))]
    if not names or options.repeat < 1:
        parser.error("there is nothing to run")
    print(
        "| Case | CPU s | Floor | Floor's CPU s | Ratio | Wall s | Wall ratio | Peak MB | Target |"
    )
    print("|---|---|---|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        work = (options.work or Path(scratch)).resolve()
        work.mkdir(parents=True, exist_ok=True)
        bench = Bench(options, work)
        passed = [bench.report(name) for name in names]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
