import html
import re
import shutil
from pathlib import Path

import pandas as pd
import pytest

from leakcheck.output.html import page, render

EXAMPLES = Path(__file__).parents[3] / "examples"


def section(drawn, anchor):
    """Its words, without the markup."""
    (markup,) = re.findall(rf'<section id="{anchor}".*?</section>', drawn, re.DOTALL)
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", markup)).split())


def numbers(value):
    if isinstance(value, dict | list):
        items = value.values() if isinstance(value, dict) else value
        return [number for item in items for number in numbers(item)]
    if isinstance(value, str):
        return [float(n) for n in re.findall(r"-?\d+\.\d+", value.replace(",", ""))]
    return [] if value is None else [value]


@pytest.fixture(scope="module")
def drawn(deliveries):
    return render(deliveries)


def test_it_is_one_small_file_with_no_script_and_no_link_that_leads_nowhere(drawn):
    assert len(drawn.encode()) < 100_000
    assert "<script" not in drawn
    anchors = re.findall(r' id="([^"]*)"', drawn)
    assert len(anchors) == len(set(anchors))
    links = set(re.findall(r'(?:href|src)="([^"]*)"', drawn)) - {"data:,"}
    assert links <= {f"#{anchor}" for anchor in anchors}


def test_the_json_holds_every_score_that_the_page_shows(drawn, deliveries):
    known = numbers(deliveries.to_dict())
    without_axes = re.sub(r"<text.*?</text>", "", drawn)
    anchors = ("summary", "findings", "models", "evaluations")
    text = " ".join(section(without_axes, anchor) for anchor in anchors).replace(",", "")
    figures = re.findall(r"(-?\d+\.(\d+))(%?)", text)
    assert len(figures) > 50
    for figure, digits, percent in figures:
        candidates = [*known, *(100 * number for number in known if percent)]
        assert any(f"{number:.{len(digits)}f}" == figure for number in candidates), figure


def test_a_finding_has_its_trace_chart_cost_and_fix(drawn):
    card = re.search(r'<article[^>]*data-rule="leaky-column".*?</article>', drawn, re.DOTALL)[0]
    for part in ('<li class="fault">', "<mark>", "<figure>", "<svg", 'class="cost"', 'class="fix"'):
        assert part in card


def test_an_evaluation_sets_the_claim_beside_the_recomputed_figures(drawn):
    text = section(drawn, "evaluations")
    assert re.search(r"Accuracy 0\.860 0\.8\d\d to 0\.9\d\d 0\.750 differs 0\.93 ", text)
    assert "0 138 12 1 16 34" in text
    assert "Precision and recall by threshold" in text


def test_what_was_suppressed_or_passed_over_stays_visible(drawn):
    assert re.search("fit-before-split.*basket.py:7.*by a comment", section(drawn, "suppressed"))
    assert "suppressed findings" in section(drawn, "models")
    assert "old.py" in section(drawn, "skipped")


def test_a_clean_project_says_what_was_verified_and_credits_dropped_columns(project):
    shutil.copytree(EXAMPLES / "deliveries-mended", project.root, dirs_exist_ok=True)
    drawn = render(project.check())
    assert section(drawn, "summary").startswith("No faults found Followed 2 of 2 models")
    assert re.search("no-holdout.*that the code drops.*voucher_eur", section(drawn, "verified"))
    assert 'id="findings"' not in drawn


def test_a_corrected_score_says_when_it_leaves_a_fault_in(drawn, deliveries):
    report = deliveries.to_dict()
    leak = next(found for found in report["findings"] if found["rule"] == "leaky-column")
    leak |= {"impact": None, "unmeasured": "the table is too wide"}
    assert "1 fault not measured" in section(page(report), "summary")
    assert "Not measured: the table is too wide." in section(page(report), "findings")
    assert "fault not measured" not in drawn


def test_an_empty_folder_is_no_pass(project):
    assert section(render(project.audit()), "summary").startswith("Nothing here could be checked")


def test_two_thousand_findings_are_all_listed_and_the_first_in_full(deliveries):
    report = deliveries.to_dict()
    first = report["findings"][0]
    report["findings"] += [{**first, "fingerprint": str(n)} for n in range(2000)]
    drawn = page(report)
    assert drawn.count('<article class="card finding') == len(report["findings"])
    assert 60 <= drawn.count('class="trace"') < 100
    assert len(drawn.encode()) < 2_000_000


def first_screen(project, claims):
    table = pd.DataFrame({"y_true": list("aaaaaabbcc") * 10, "y_pred": list("aaaaabbbca") * 10})
    settings = '[[evaluations]]\npredictions = "out.csv"\n'
    settings += 'claims = "claims.json"\n' if claims else ""
    project.write({"out.csv": table, "claims.json": claims, "leakcheck.toml": settings})
    return section(render(project.audit()), "summary")


@pytest.mark.parametrize(
    ("claims", "shown"),
    [
        ("", "0.800 Accuracy recomputed"),
        ('{"recall": 0.78}', "0.78 Macro recall claimed → 0.778 recomputed"),
        ('{"f1": 0.800}', "with b as the positive class 0.8 F1 claimed → 0.800 recomputed"),
        ('{"accuracy": 0.8, "mcc": 0.6512}', "1 more claim 0.6512 MCC claimed → 0.6"),
    ],
)
def test_the_first_screen_shows_the_claim_that_was_made(project, claims, shown):
    text = first_screen(project, claims)
    assert shown in text
    assert "as written" not in text


def test_a_true_claim_is_not_crowded_out_by_replayed_scores(deliveries):
    report = deliveries.to_dict()
    report["evaluations"][0] |= {"mismatches": [], "claimed": {"recall": 0.68}}
    assert sum(bool(model["score"]) for model in report["models"]) >= 3
    assert "0.68 Recall claimed" in section(page(report), "summary")


def test_a_model_has_one_score_as_written_and_its_costs_say_why_they_differ(drawn):
    summary, findings = section(drawn, "summary"), section(drawn, "findings")
    assert "0.996 Accuracy as written" in summary
    assert "with the model's other faults fixed" in summary
    assert "with this fault" in findings and "as written" not in findings
