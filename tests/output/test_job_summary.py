import random
from dataclasses import replace

from markdown_it import MarkdownIt

from leakcheck.core.places import Place, Skipped
from leakcheck.output import job_summary
from leakcheck.output.wording import harmless

PIECES = ["`", "```", "~~~", "\n", "\r", "<b>", "[a](b)", "@team", "#1", "|", "$", "*", " ", "é"]


def test_the_github_format_appends_every_finding_and_listing(project, early_scaling, monkeypatch):
    project.write({f"train{n}.py": early_scaling for n in range(12)})
    project.write({"old.ipynb": b"{", "job.md": "Earlier\n\n"})
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", "job.md")
    project.cli("check", "--format", "sarif")
    assert project.cli("check", "--format", "github").status == 1
    written = (project.root / "job.md").read_text("utf-8")
    assert written.startswith("Earlier\n\n### leakcheck\n\nNot known: 1 part of the code.")
    assert written.count("warning[fit-before-split]") == 12 and "skipped old.ipynb" in written


def test_the_projects_text_stays_text(check, early_scaling):
    result, dice = check(early_scaling), random.Random(0)
    for _ in range(100):
        odd = f"MARK{''.join(dice.choices(PIECES, k=8))}END"
        result.findings = [replace(result.findings[0], message=odd, help=odd, evidence=(odd,))]
        result.skipped = [Skipped("data", Place(result.root / odd), odd)]
        tokens = MarkdownIt().parse(job_summary.render(result))
        marked = [token for token in tokens if "MARK" in token.content]
        assert [token.type for token in marked] == ["fence", "fence"]
        assert sum(token.content.count(harmless(odd)) for token in marked) == 5


def test_it_stays_within_githubs_limit_and_says_where_it_is_cut(check, early_scaling):
    result = check({"train.py": early_scaling, "old.ipynb": b"{"})
    result.findings *= 2000
    written = job_summary.render(result)
    assert len(written.encode()) < 2**20
    assert "2,000 warnings" in written and "does not fit" in written and "old.ipynb" in written
