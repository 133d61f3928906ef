"""A check at an edit reads no data."""

import pytest
from pygls.workspace import PositionCodec

from leakcheck.data.scan.analysis import Analyst
from leakcheck.metrics import predictions
from leakcheck.server.background_reads import ReadMemory
from leakcheck.server.buffers import Buffer, OpenText
from leakcheck.server.diagnostics import reported
from leakcheck.server.folder_check import FolderCheck


@pytest.fixture
def check_now(project):
    memory, path = ReadMemory(), project.root / "train.py"

    def check():
        buffer = Buffer(path, (OpenText(path.as_uri(), 0, path.read_text()),))
        return FolderCheck(project.root, [buffer], memory, {}, PositionCodec())

    return check


def settled(check_now):
    for _ in ("headers", "rows"):
        check_now().read_tables()
    check = check_now()
    assert not check.postponed
    return check


def test_code_is_judged_first_and_the_data_is_read_once(leaky_shop, check_now, monkeypatch):
    leaky_shop.edit("train.py", "X_train, X_test,", "X = X - X.mean()\nX_train, X_test,")
    leaky_shop.write(
        {
            "p.csv": "y_true,y_pred\n" + "1,1\n0,0\n" * 20,
            "leakcheck.toml": "evaluations = [{predictions = 'p.csv'}]",
            ".leakcheck_cache": "so that nothing is cached on disk",
        }
    )

    def rules_without_reading():
        with monkeypatch.context() as patch:
            patch.setattr(Analyst, "__init__", None)
            patch.setattr(predictions, "evaluate_predictions", None)
            return {each.rule for each in reported(check_now())}

    assert rules_without_reading() == {"fit-before-split"}
    settled(check_now)
    assert rules_without_reading() == {"fit-before-split", "leaky-column"}


def test_a_damaged_table_is_listed_and_not_read_again(shop, check_now):
    shop.edit("train.py", 'read_csv("data/train.csv', 'read_parquet("train.parquet')
    shop.write({"train.parquet": b"PAR1"})
    (listing,) = settled(check_now).result.skipped
    assert listing.place.path.name == "train.parquet" and "still" not in listing.reason
