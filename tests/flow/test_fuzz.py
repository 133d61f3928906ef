"""A short run of benchmarks/fuzz.py: no program crashes the interpreter or a rule."""

import ast
import importlib
from pathlib import Path

import pytest

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"
# Python 3.11 cannot parse these.
NEWER_NODES = {"TypeAlias", "TemplateStr", "Interpolation"}


@pytest.fixture
def fuzz(monkeypatch):
    monkeypatch.syspath_prepend(BENCHMARKS)
    return importlib.import_module("fuzz")


@pytest.fixture
def programs(fuzz, tmp_path):
    return fuzz.Programs(fuzz.prepared(tmp_path), seed=0)


def test_generated_programs(fuzz, programs, tmp_path):
    for _ in range(400):
        source = programs.generated()
        assert fuzz.fault_in(source, tmp_path) is None, source


def test_damaged_scripts(fuzz, programs, tmp_path):
    for script in sorted((BENCHMARKS / "cases").rglob("*.py")):
        source = programs.mutated(script.read_text("utf-8"))
        assert fuzz.fault_in(source, tmp_path) is None, source


def test_programs_use_every_declaration_and_kind_of_node(programs):
    nodes = [node for _ in range(400) for node in ast.walk(ast.parse(programs.generated()))]
    names = {getattr(node, "attr", None) or getattr(node, "id", None) for node in nodes}
    declared = {name.rpartition(".")[2] for name in programs.functions}
    assert declared | {name for (_, name), _ in programs.members} <= names | {"*"}
    bases = (ast.stmt, ast.expr, ast.pattern, ast.operator, ast.cmpop, ast.unaryop)
    kinds = {kind.__name__ for base in bases for kind in base.__subclasses__()}
    assert kinds - {type(node).__name__ for node in nodes} <= NEWER_NODES


def test_a_crash_is_found_and_shrunk(fuzz, programs, tmp_path, monkeypatch):
    monkeypatch.setattr("leakcheck.flow.operations.learning.fit", lambda *_, **__: 1 / 0)
    fault = fuzz.fault_in(programs.prelude, tmp_path)
    assert fault.where.startswith("ZeroDivisionError")
    assert len(fuzz.shrunk(programs.prelude, fault, tmp_path).splitlines()) <= 4
