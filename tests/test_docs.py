"""The manual's commands, settings, code and links work as shown."""

import json
import re
import shlex
import shutil
from importlib.util import find_spec
from pathlib import Path

import jsonschema
import pytest
import yaml

from leakcheck.cli import app

REPOSITORY = Path(__file__).parents[1]
PAGES = [REPOSITORY / "README.md", *sorted((REPOSITORY / "docs").glob("*.md"))]
WITH_COMMANDS = ["ci", "recompute", "reports", "settings", "tables"]
BLOCK = re.compile(r'^```(\w*)(?: title="(.+?)")?\n(.*?)^```', re.MULTILINE | re.DOTALL)


def blocks(page, kind):
    found = BLOCK.findall((REPOSITORY / page).read_text(encoding="utf-8"))
    return [(title, text) for language, title, text in found if language == kind]


@pytest.fixture
def sample(shop, orders):
    """A project with the files and columns that the manual's examples name."""
    import pandas as pd

    def table(rows, seed, start):
        ordered = pd.date_range(start, periods=rows, freq="h")
        customer = [f"c{seed}-{number % 40}" for number in range(rows)]
        delivered = ordered + pd.Timedelta("30min")
        return orders(rows, seed).assign(
            customer=customer, ordered_at=ordered, delivered_at=delivered
        )

    shop.edit("features.py", '"late"', '"late", "customer", "ordered_at", "delivered_at"')
    return shop.write(
        {
            "data/train.csv": table(600, 0, "2025-01-01"),
            "data/test.csv": table(200, 1, "2025-06-01"),
            "out/predictions.csv": "y_true,y_pred\n" + "1,1\n0,0\n0,0\n0,1\n" * 25,
            "out/metrics.json": '{"accuracy": 0.75}',
        }
    )


def test_the_rule_reference_is_up_to_date(project):
    generated = project.cli("rules", "--format", "markdown").out
    stale = generated != (REPOSITORY / "docs/rules.md").read_text(encoding="utf-8")
    assert not stale, "run: leakcheck rules --format markdown > docs/rules.md"


@pytest.mark.parametrize("page", ["README.md", *(f"docs/{name}.md" for name in WITH_COMMANDS)])
def test_the_commands_run(sample, page):
    shutil.copytree(REPOSITORY / "examples/deliveries", sample.root / "examples/deliveries")
    sample.write({"leakcheck.toml": "exclude = ['examples/']"})
    sample.write({"examples/deliveries/leakcheck.toml": ""})
    script = "".join(text for kind in ("sh", "console", "text") for _, text in blocks(page, kind))
    commands = re.findall(r"(?:^|^\$ |bin/)leakcheck (.*)", script, re.MULTILINE)
    assert commands
    for command in commands:
        outcome = sample.cli(*shlex.split(command, comments=True))
        has_faults = "examples" in command
        assert outcome.status == has_faults, (command, outcome)


def test_the_settings_run(sample):
    sample.cli("check", "--write-baseline", "leakcheck-baseline.json")
    for title, text in (
        b for p in ("settings", "ci", "calls") for b in blocks(f"docs/{p}.md", "toml")
    ):
        outcome = sample.write({title: text}).cli("check")
        assert outcome.status in (0, 1), outcome


def test_the_suppression_comments_work(sample):
    result = sample.write(dict(blocks("docs/settings.md", "python"))).check()
    assert result.findings == []
    assert [each.finding.rule for each in result.suppressed] == ["fit-before-split", "leaky-column"]


def test_the_python_examples_run(sample):
    names = {}
    for _, code in blocks("docs/python-api.md", "python") + blocks("docs/reports.md", "python"):
        exec(code, names)
    names["test_training_does_not_leak"]()
    assert (sample.root / "leakcheck-report/report.html").exists()


def test_every_option_is_documented():
    text = "".join(page.read_text(encoding="utf-8") for page in PAGES)
    options = {p.opts[0] for command in app.leakcheck.commands.values() for p in command.params}
    assert [name for name in options if name.startswith("--") and name not in text] == []


def test_the_recipes_and_the_action_fit_their_schemas(project):
    from pre_commit.clientlib import load_config

    project.write(dict(blocks("docs/ci.md", "yaml")))
    assert load_config(".pre-commit-config.yaml")["repos"][0]["hooks"][0]["id"] == "leakcheck"
    workflow = project.root / ".github/workflows/leakcheck.yml"
    action = REPOSITORY / "action.yml"
    schemas = {
        "github-workflows": workflow,
        "github-actions": action,
        "gitlab-ci": ".gitlab-ci.yml",
    }
    vendor = Path(find_spec("check_jsonschema").origin).parent / "builtin_schemas/vendor"
    for schema, file in schemas.items():
        # YAML 1.1 would read a bare `on` as true.
        recipe = yaml.safe_load(Path(file).read_text().replace("\non:", "\n'on':"))
        published = json.loads((vendor / f"{schema}.json").read_bytes())
        jsonschema.Draft7Validator(published).validate(recipe)
    given = yaml.safe_load(workflow.read_text())["jobs"]["leakcheck"]["steps"][1]["with"]
    assert given.keys() <= yaml.safe_load(action.read_text())["inputs"].keys()


def test_ci_runs_the_readmes_test_command():
    (command,) = [text for _, text in blocks("README.md", "sh") if "pytest" in text]
    assert command in (REPOSITORY / ".ci/run").read_text()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub("`.*?`", "", BLOCK.sub("", page.read_text(encoding="utf-8")))
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall("(?m)^#+ (.*)", target.read_text(encoding="utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
