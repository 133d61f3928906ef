"""Run generated programs with each row tagged, and hold leakcheck's answers against the runs.

A rule that is verified for a model must be clean in every run. An alarm must be borne out by at
least one. Each contradiction is printed as a small program, and makes the exit status 1.
"""

from __future__ import annotations

import argparse
import ast
import sys
import tempfile
from collections import Counter
from contextlib import chdir
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from referee_programs import LABEL, Program, generated
from referee_runs import Fit, Place, runs

import leakcheck

RULES = (
    "fit-before-split",
    "fit-on-test",
    "label-in-features",
    "no-holdout",
    "resample-before-split",
    "train-test-overlap",
)


class Contradiction(NamedTuple):
    claim: str
    rule: str
    model: Place


@dataclass(frozen=True)
class Ruling:
    contradictions: list[Contradiction]
    faulty: set[str]  # rules that some run broke
    alarms: set[str]
    verified: set[str]
    listed: bool
    runs: int


def faults(fit: Fit) -> tuple[set[str], set[str]]:
    """The rules that a fit surely breaks, and those that may fairly be raised for it.

    They differ where one cause fits two rules. Only the first forbids "verified".
    """
    trained = fit.trained.rows
    sure = {"label-in-features": LABEL in fit.trained.columns}
    sure["no-holdout"] = bool(fit.scored) and all(each.rows <= trained for each in fit.scored)
    broken = {rule for rule in sure if sure[rule]}
    arguable = set()
    # A training score beside a held-out one is no fault.
    for scored in [each for each in fit.scored if each.rows != trained] or fit.scored:
        held_out, steps = scored.rows - trained, fit.trained.steps | scored.steps
        unscored, origins = trained - scored.rows, {row.number for row in scored.rows}
        seen = [rows for rows in steps if any(row.number in origins for row in rows)]
        sure = {
            "fit-before-split": any(rows & held_out and rows & unscored for rows in steps),
            "fit-on-test": any(rows <= held_out for rows in steps),
            "resample-before-split": scored.oversampled and held_out,
            "train-test-overlap": scored.rows & trained and scored.rows != trained,
        }
        fair = {
            "fit-before-split": any(not rows <= held_out for rows in seen),
            "fit-on-test": any(rows <= scored.rows or not rows & trained for rows in seen),
            "label-in-features": LABEL in scored.columns,
            "no-holdout": origins <= {row.number for row in trained},  # copies of training rows
            "resample-before-split": scored.oversampled
            or (fit.trained.oversampled and scored.rows & trained),
            "train-test-overlap": any(row.number in origins for row in trained),
        }
        broken |= {rule for rule in sure if sure[rule]}
        arguable |= {rule for rule in fair if fair[rule]}
    return broken, broken | arguable


def report_on(program: Program) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        for name, source in program.files.items():
            Path(name).write_text(source, encoding="utf-8")
        return leakcheck.check(".").to_dict()


def _places(entries: list[dict[str, Any]]) -> list[Place]:
    return [(entry["path"], entry["line"]) for entry in entries]


def ruling(report: dict[str, Any], recorded: list[list[Fit]]) -> Ruling:
    broken, arguable = set(), set()
    for fit in (fit for run in recorded for fit in run):
        sure, fair = faults(fit)
        broken |= {(rule, fit.place) for rule in sure}
        arguable |= {(rule, fit.place) for rule in fair}
    verified = {
        (each["rule"], place)
        for each in report["verified"]
        if each["rule"] in RULES
        for place in _places(each["places"])
    }
    alarms = {
        (found["rule"], place)
        for found in report["findings"]
        if found["rule"] in RULES
        for place in _places(found["models"] or [found])
    }
    wrong = [Contradiction("verified", *each) for each in verified & broken]
    wrong += [Contradiction("raised", *each) for each in alarms - arguable]
    wrong += [
        Contradiction("failed", skip["reason"], (skip["path"], skip["line"]))
        for skip in report["skipped"]
        if skip["failure"]
    ]
    return Ruling(
        sorted(wrong),
        faulty={rule for rule, _ in broken},
        alarms={rule for rule, _ in alarms},
        verified={rule for rule, _ in verified},
        listed=any(skip.get("kind") in ("model", "code") for skip in report["skipped"]),
        runs=len(recorded),
    )


def judged(program: Program) -> Ruling:
    return ruling(report_on(program), runs(program))


def _recurs(program: Program, wrong: Contradiction) -> Contradiction | None:
    try:
        recorded = runs(program)
    except Exception:
        return None  # the program needs what was cut
    if not all(any(fit.scored for fit in run) for run in recorded):
        return None
    found = ruling(report_on(program), recorded).contradictions
    # A function whose call was cut is an entry point, of which no run can tell anything.
    fitted = {fit.place for run in recorded for fit in run}
    return next((each for each in found if each[:2] == wrong[:2] and each.model in fitted), None)


def shrunk(program: Program, wrong: Contradiction) -> tuple[Program, Contradiction]:
    """The program without the statements that the contradiction does not need."""

    def cut(group: str, name: str) -> None:
        nonlocal program, wrong
        tree = ast.parse(getattr(program, group)[name])
        blocks = [getattr(node, part, []) for node in ast.walk(tree) for part in ("body", "orelse")]
        for block in reversed([block for block in blocks if isinstance(block, list)]):
            for index in reversed(range(len(block))):
                whole, line = block[:], block[index]
                arms = [line.body, line.orelse] if isinstance(line, ast.If) else []
                for shorter in [[], *arms]:
                    block[index : index + 1] = shorter
                    sources = getattr(program, group) | {name: ast.unparse(tree)}
                    if found := _recurs(smaller := replace(program, **{group: sources}), wrong):
                        program, wrong = smaller, found
                        break
                    block[:] = whole

    for group, name in [("files", "train.py")] * 2 + [
        ("files", "steps.py"),
        ("outside", "acme.py"),
    ]:
        cut(group, name)
    return program, wrong


def shown(program: Program, wrong: Contradiction) -> str:
    path, line = wrong.model
    outside = {f"{name}, outside the project": text for name, text in program.outside.items()}
    sources = [f"# {name}\n{text}" for name, text in (program.files | outside).items() if text]
    return "\n".join([f"{wrong.rule} is wrongly {wrong.claim} at {path}:{line}", *sources])


def tally(found: Ruling) -> dict[str, int]:
    return {
        "programs": 1,
        "runs": found.runs,
        "with a fault in some run": bool(found.faulty),
        "with an alarm": bool(found.alarms),
        "with a verified rule": bool(found.verified),
        "with a listing": found.listed,
        "faulty, with no alarm or listing": bool(found.faulty)
        and not (found.alarms or found.listed),
        "with a contradiction": bool(found.contradictions),
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0, help="of the first program")
    parser.add_argument("--shrink", type=int, default=10, help="how many to make smaller")
    parser.add_argument("--no-hidden", action="store_true", help="keep every step in the project")
    options = parser.parse_args()
    totals: Counter[str] = Counter()
    for seed in range(options.seed, options.seed + options.programs):
        program = generated(seed, hide=not options.no_hidden)
        found = judged(program)
        totals.update({name: int(number) for name, number in tally(found).items()})
        if found.contradictions:
            example = program, found.contradictions[0]
            if totals["with a contradiction"] <= options.shrink:
                example = shrunk(*example)
            print(f"## Seed {seed}: {shown(*example)}\n", flush=True)
    for name, number in totals.items():
        print(f"{number:7,} {name}")
    return 1 if totals["with a contradiction"] else 0


if __name__ == "__main__":
    sys.exit(main())
