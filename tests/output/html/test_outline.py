import pytest

from leakcheck.output.html.outline import Outline


def finding(name, severity="error", scores=None, metric="f1"):
    impact = scores and {
        "metric": metric,
        "as_written": scores[0],
        "corrected": scores[1],
        "noise": 0.02,
    }
    plain = {
        "path": "train.py",
        "group": None,
        "message": "",
        "help": "",
        "trace": [],
        "models": [],
    }
    return {"rule": name, "fingerprint": name, "severity": severity, "impact": impact, **plain}


def model(*findings, unfollowed=None):
    return {
        "path": "train.py",
        "findings": list(findings),
        "evaluations": [],
        "score": None,
        "unfollowed": unfollowed,
    }


def outline(*findings, models=None, tables=0, **parts):
    models = [model(*(each["rule"] for each in findings))] if models is None else models
    summary = {
        "models": len(models),
        "followed": sum(not each["unfollowed"] for each in models),
        "errors": sum(each["severity"] == "error" for each in findings),
        "tables": tables,
    }
    lists = ("evaluations", "skipped", "accepted", "suppressed", "unchecked", "disabled")
    report = {"command": "audit", "summary": summary, "findings": findings, "models": models}
    return Outline(dict.fromkeys(lists, ()) | report | parts)


def test_findings_go_by_cost_then_by_severity_with_notes_last():
    expected = [
        finding("large", "warning", (0.98, 0.39)),
        finding("in-other-units", scores=(700, 1000), metric="rmse"),
        finding("higher-once-mended", scores=(0.6, 0.7)),
        finding("unmeasured-error"),
        finding("accuracy-on-imbalanced", "warning", (0.95, 0.5)),
        finding("harmless", scores=(0.8, 0.79)),
        finding("note", "note"),
    ]
    ordered = outline(*reversed(expected))
    assert [each["rule"] for each in ordered.faults + ordered.notes] == [
        each["rule"] for each in expected
    ]


@pytest.mark.parametrize(
    ("found", "headline"),
    [
        (outline(), "No faults found"),
        (outline(finding("a", "note")), "No faults found"),
        (outline(finding("a")), "This score cannot be trusted yet"),
        (outline(finding("a"), models=[model("a")] * 2), "These scores cannot be trusted yet"),
        (
            outline(finding("a"), models=[model("a"), model()]),
            "Some of these scores cannot be trusted yet",
        ),
        (outline(finding("a"), models=[], tables=1), "A score on this data cannot be trusted yet"),
        (outline(finding("a", "warning")), "This score may mislead"),
        (outline(finding("a", scores=(0.8, 0.8))), "One fault to fix, with no measurable effect"),
        (outline(skipped=[{"failure": False}]), "Partly not known; no faults found in the rest"),
        (outline(accepted=[{"failure": False}]), "Partly not known; no faults found in the rest"),
        (outline(disabled=["no-holdout"]), "Some rules were off; the others found no faults"),
        (outline(finding("unused-suppression")), "No findings but unused suppressions"),
        (
            outline(unchecked=[{"rule": "leaky-column"}]),
            "Some rules could not judge; the others found no faults",
        ),
        (outline(skipped=[{"failure": True}]), "The check is incomplete"),
        (outline(suppressed=[finding("a")]), "No findings but the suppressed ones"),
        (outline(models=[]), "Nothing here could be checked"),
        (outline(models=[model(unfollowed="why")]), "Nothing here could be checked"),
    ],
)
def test_the_verdict_claims_no_more_than_was_checked(found, headline):
    assert found.verdict.headline == headline
    assert (found.verdict.tone == "good") == (headline == "No faults found")
