"""Each faulty case of the benchmark raises the rules that it is marked with, and its twin none."""

import re
import shutil
from pathlib import Path

import pytest

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"
SETS = "cases", "cases-evaluation", "cases-joins"
CASES = sorted(case for name in SETS for case in BENCHMARKS.glob(f"{name}/*/*/"))


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case.parent.name}/{case.name}")
def test_case(project, case):
    shutil.copytree(case, project.root, dirs_exist_ok=True)
    code = "".join(script.read_text("utf-8") for script in case.rglob("*.py"))
    marked = [set(rules.split("|")) for rules in re.findall(r"# expect: ([a-z|-]+)", code)]
    raised = {found.rule for found in project.check().findings}
    assert all(rules & raised for rules in marked) and (marked or not raised)
