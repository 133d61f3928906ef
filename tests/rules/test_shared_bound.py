"""Both sides of a cut in time can keep its bound."""

SCRIPT = """
    import pandas as pd
    from sklearn.linear_model import Ridge

    days = pd.read_csv("d.csv", index_col=0, parse_dates=True)
    past, later = days.loc[:"2020-03-02"], days.loc["2020-03-02":]
    print(Ridge().fit(past[["a"]], past.y).score(later[["a"]], later.y))
"""


def test_a_shared_day_is_a_note_and_is_not_verified(check):
    report = check(SCRIPT).to_dict()
    assert [(f["rule"], f["severity"]) for f in report["findings"]] == [
        ("train-test-overlap", "note")
    ]
    assert "train-test-overlap" not in [each["rule"] for each in report["verified"]]
