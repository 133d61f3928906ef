"""Each rule's `## Example` raises it, and its `## Use instead` does not."""

import re
import runpy
from pathlib import Path

import pytest

from leakcheck.rulebook.registry import all_rules

BLOCK = re.compile(r'^```(\w*)(?: title="(.+?)")?\n(.*?)^```', re.MULTILINE | re.DOTALL)
HEADINGS = ["Why it matters", "Example", "Use instead"]


def sections(rule):
    _, *parts = re.split(r"(?m)^## (.+)$", rule.documentation)
    return dict(zip(parts[::2], parts[1::2], strict=True))


def files_in(section):
    blocks = BLOCK.findall(section)
    return {title or "train.py": text for kind, title, text in blocks if title or kind == "python"}


@pytest.mark.parametrize("name", sorted(all_rules()))
def test_documentation_has_the_usual_shape(name):
    rule = all_rules()[name]
    assert rule.summary.endswith(".")
    assert [heading for heading in sections(rule) if heading in HEADINGS] == HEADINGS
    assert rule.check.__module__.endswith("." + name.replace("-", "_"))


@pytest.mark.parametrize("name", sorted(all_rules()))
def test_example_raises_the_rule_and_its_mend_does_not(name, project):
    rule = all_rules()[name]
    tables = Path(__file__).parent / "tables" / f"{name.replace('-', '_')}.py"
    if tables.exists():
        runpy.run_path(str(tables))["tables"](project.root)
    run = project.audit if rule.severity == "note" else project.check

    def raised_after(heading):
        files = files_in(sections(rule)[heading])
        assert files, f"no code under {heading}"
        project.write(files)
        return {finding.rule for finding in run().findings}

    assert name in raised_after("Example")
    # The mend is written over the example, whose other files stay.
    assert name not in raised_after("Use instead")
