import pyarrow as pa
import pytest

import leakcheck


@pytest.mark.parametrize("convert", [lambda frame: frame, pa.Table.from_pandas])
def test_frames_are_checked_without_touching_the_disk(project, orders, convert):
    result = leakcheck.check_frames(convert(orders()), convert(orders(200, 1)), target="late")
    assert [(each.rule, each.columns) for each in result.findings] == [
        ("leaky-column", ("refund",))
    ]
    assert list(project.root.iterdir()) == []


def test_frames_that_share_rows_overlap(orders):
    train = orders()
    result = leakcheck.check_frames(train, train.head(100), target="late", allow="refund")
    assert [finding.rule for finding in result.findings] == ["train-test-overlap"]


def test_bad_usage_raises(project, orders):
    with pytest.raises(leakcheck.InputError, match="lat"):
        leakcheck.check_frames(orders(), target="lat")
    with pytest.raises(leakcheck.InputError, match="no such file"):
        leakcheck.check(["nowhere"])


def test_assert_clean_shows_the_findings(shop):
    leakcheck.check().assert_clean()
    shop.edit("features.py", '"refund", ', "")
    with pytest.raises(AssertionError, match="`refund`"):
        leakcheck.check(shop.root).assert_clean()


def test_a_result_displays_in_jupyter_and_writes_only_when_asked(project, early_scaling):
    result = leakcheck.audit(project.write(early_scaling).root)
    assert "fit-before-split" in result.to_html()
    assert result._repr_html_().startswith("<iframe") and "fit-before-split" in result._repr_html_()
    assert not (project.root / "leakcheck-report").exists()
    leakcheck.audit(output_dir="out")
    assert "fit-before-split" in (project.root / "out/report.html").read_text()


def test_every_function_gives_the_public_result(shop, orders):
    results = leakcheck.check(), leakcheck.audit(), leakcheck.check_frames(orders(), target="late")
    assert {type(result) for result in results} == {leakcheck.Result}
