"""The shape of the source. import-linter holds the order of the packages."""

import ast
import re
from collections import Counter
from functools import cache
from graphlib import TopologicalSorter
from pathlib import Path

from leakcheck.rulebook.registry import all_rules

REPOSITORY = Path(__file__).parents[1]


@cache
def modules():
    files = (file for top in ("leakcheck", "rules") for file in (REPOSITORY / top).rglob("*.py"))
    return {
        ".".join(file.relative_to(REPOSITORY).with_suffix("").parts).removesuffix(".__init__"): (
            ast.parse(file.read_bytes())
        )
        for file in files
    }


def nodes(kind):
    for module, tree in modules().items():
        yield from ((module, node) for node in ast.walk(tree) if isinstance(node, kind))


def repeated(names):
    return [name for name, count in Counter(names).items() if count > 1]


def test_module_names_are_unique():
    assert repeated(module.rpartition(".")[2] for module in modules()) == []


def test_class_names_are_unique():
    assert repeated(node.name for _, node in nodes(ast.ClassDef)) == []


def test_there_is_no_import_cycle():
    graph = TopologicalSorter()
    for module, node in nodes(ast.Import | ast.ImportFrom):
        package = getattr(node, "module", None)
        for alias in node.names:
            whole = f"{package}.{alias.name}" if package else alias.name
            graph.add(module, whole if whole in modules() else package)
    assert set(graph.static_order()) > {"leakcheck.api", "rules.fit_on_test"}  # raises on a cycle


def test_only_the_rules_name_a_rule():
    quoted = re.compile(f"""["']({"|".join(all_rules())})["']""")
    files = [*(REPOSITORY / "leakcheck").rglob("*.py"), *(REPOSITORY / "reports").rglob("*.html")]
    naming = {file.name for file in files if quoted.search(file.read_text(encoding="utf-8"))}
    assert not naming


def test_what_the_rules_declare_fits_together():
    rules = all_rules()
    precedence = TopologicalSorter({name: rule.gives_way_to for name, rule in rules.items()})
    assert set(precedence.static_order()) == set(rules)
    assert [name for name, rule in rules.items() if rule.correction and rule.unmeasured] == []
