import random
from pathlib import Path

from leakcheck.core.places import Place
from leakcheck.engine.precedence import apply_precedence, merge, merge_notes
from leakcheck.facts.findings import Finding, Severity


def found(rule, line=1, columns=(), models=("a",), severity=Severity.WARNING, file="/t.py"):
    place = Place(Path(file), line)
    return Finding("m", "h", place, columns=columns, models=models, severity=severity, rule=rule)


def test_merging_unites_models_and_keeps_the_worst_severity():
    (merged,) = merge([found("r"), found("r", models=("b",), severity=Severity.ERROR)])
    assert (set(merged.models), merged.severity) == ({"a", "b"}, Severity.ERROR)


def test_the_order_of_findings_does_not_depend_on_the_order_raised():
    findings = [found(r, n, (c,)) for r in "rs" for n in (2, 10) for c in "xy"]
    for seed in range(5):
        assert merge(random.Random(seed).sample(findings, len(findings))) == merge(findings)


def test_a_leaky_column_keeps_the_columns_that_no_other_rule_names():
    findings = [found("leaky-column", columns=("id", "fee")), found("id-feature", columns=("id",))]
    assert [each.columns for each in apply_precedence(findings)] == [("fee",), ("id",)]


def test_precedence_holds_for_one_model_at_a_time():
    findings = [found("no-holdout", models=("a", "b")), found("resample-before-split")]
    assert [each.models for each in apply_precedence(findings)] == [("b",), ("a",)]


def test_repeats_of_a_note_are_merged_within_a_file():
    notes = [found("n", line, severity=Severity.NOTE) for line in range(1, 9)]
    others = [found("n", severity=Severity.NOTE, file="/u.py"), found("w", 1), found("w", 2)]
    merged = merge_notes(notes + others)
    assert [each.rule for each in merged] == ["w", "w", "n", "n"]
    assert merged[2].evidence[0] == "also at line 2"
    assert merged[2].evidence[-1] == "and at 2 more in this file"
