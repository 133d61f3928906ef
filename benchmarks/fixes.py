#!/usr/bin/env python3
"""Measure `check --fix` on copies of some projects. See README.md."""

import argparse
import ast
import contextlib
import io
import json
import re
import shutil
import subprocess
import sys
import tempfile
import warnings
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from fixes_tables import write_tables

import leakcheck
from leakcheck.cli.app import run
from leakcheck.project.logical_lines import comments_in
from leakcheck.project.notebooks import code_of


def projects(folder: Path, tables: list[Path], only: str) -> Iterator[tuple[str, Path]]:
    """A copy of each faulty case, each script or notebook, or else each folder in this one."""
    for given in sorted(each for each in folder.iterdir() if re.search(only, each.name)):
        with tempfile.TemporaryDirectory() as name:
            work = Path(name)
            faulty = (given / "faulty", given / "faulty.py")
            source = next((each for each in faulty if each.exists()), given)
            if source.is_dir():
                shutil.copytree(source, work, dirs_exist_ok=True, copy_function=shutil.copyfile)
            elif source.suffix in (".py", ".ipynb"):
                shutil.copyfile(source, work / source.name)
                for table in re.findall(r"[\w-]+\.csv", source.read_text(encoding="utf-8")):
                    for stored in (each / table for each in tables if (each / table).exists()):
                        shutil.copyfile(stored, work / table)
            else:
                continue
            with contextlib.chdir(work):
                yield given.name, work


def contents(work: Path) -> dict[Path, bytes]:
    files = (file for file in sorted(work.rglob("*")) if file.suffix in (".py", ".ipynb"))
    return {file: file.read_bytes() for file in files if file.is_file()}


def cells(file: Path, data: bytes) -> list[str]:
    if file.suffix == ".py":
        return [data.decode("utf-8-sig", "replace").replace("\r\n", "\n")]
    notebook = json.loads(data, strict=False)
    stored = (cell for sheet in notebook.get("worksheets", [notebook]) for cell in sheet["cells"])
    code = (cell for cell in stored if cell["cell_type"] == "code")
    return ["".join(cell.get("source", cell.get("input"))) for cell in code]


def is_python(source: str) -> bool:
    try:
        with warnings.catch_warnings(action="ignore"):
            ast.parse(source)
    except SyntaxError:
        return False
    return True


def damage(file: Path, old: bytes, new: bytes) -> Iterator[str]:
    before, after = cells(file, old), cells(file, new)
    if any(
        is_python(one) and not is_python(other) for one, other in zip(before, after, strict=True)
    ):
        yield "broke the syntax"
    comments = [Counter(c for cell in each for c in comments_in(cell)) for each in (before, after)]
    if comments[0] - comments[1]:
        yield "lost a comment"


def runs(file: Path, data: bytes) -> bool:
    script = file if file.suffix == ".py" else file.with_name(f"{file.stem}-cells.txt")
    code = data if file.suffix == ".py" else re.sub(r"(?m)^[%!].*", "", code_of(data)).encode()
    kept = script.read_bytes() if script.exists() else None
    script.write_bytes(code)
    done = subprocess.run([sys.executable, script], capture_output=True, timeout=600)
    script.write_bytes(kept) if kept else script.unlink()
    return not done.returncode


def command(*arguments: str) -> str:
    with contextlib.redirect_stdout(io.StringIO()) as out, contextlib.redirect_stderr(out):
        run(arguments)
    return out.getvalue()


def measure(work: Path, options: argparse.Namespace, totals: Counter[str]) -> Iterator[str]:
    """Yields what went wrong."""
    old, found = contents(work), leakcheck.check(".").to_dict()["findings"]
    if options.show:
        print(command("check", "--diff"))
    if "internal error" in command("check", "--fix"):
        yield "internal error"
    new, left = contents(work), leakcheck.check(".").findings
    totals.update(findings=len(found), offered=sum(bool(f["fix"]) for f in found), left=len(left))
    totals.update(f"no fix for {each.rule}" for each in left)
    if options.show:
        print(
            *(f"left: {f.rule} {f.place.path.name}:{f.place.cell}:{f.place.line}\n" for f in left)
        )
    changed = [file for file in old if old[file] != new[file]]
    totals["changed files"] += len(changed)
    for file in changed:
        yield from damage(file, old[file], new[file])
    if changed:
        command("check", "--fix")
        if contents(work) != new:
            yield "a second --fix changed it"
    for file in old if changed and options.run else ():
        if runs(file, new[file]):
            totals["fixed scripts that run"] += 1
            continue
        for each in changed:
            each.write_bytes(old[each])
        if runs(file, old[file]):
            yield f"{file.name} no longer runs"
        else:
            totals["scripts that did not run before"] += 1
        for each in changed:
            each.write_bytes(new[each])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path, help="of cases, scripts or projects")
    parser.add_argument("--tables", type=Path, default=Path(__file__).parent / "tables")
    parser.add_argument("--run", action="store_true", help="run the scripts: only your own")
    parser.add_argument("--only", default="", help="the inputs whose name matches this pattern")
    parser.add_argument("--show", action="store_true", help="print each patch, and what is left")
    options = parser.parse_args()
    totals: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as synthetic:
        write_tables(Path(synthetic))
        tables = [options.tables.resolve(), Path(synthetic)]
        for folder in options.folders:
            for name, work in projects(folder.resolve(), tables, options.only):
                if options.show:
                    print(f"== {name}")
                for fault in measure(work, options, totals):
                    totals["faults"] += 1
                    print(f"{name}: {fault}")
    findings = max(1, totals["findings"])
    for what, count in sorted(totals.items()):
        print(f"{count:5} {what}")
    print(f"a fix is offered for {totals['offered'] / findings:.0%} of the findings,", end=" ")
    print(f"--fix removes {1 - totals['left'] / findings:.0%}; {totals['faults']} faults")
    return int(bool(totals["faults"]))


if __name__ == "__main__":
    sys.exit(main())
