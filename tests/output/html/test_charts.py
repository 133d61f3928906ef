import pytest

from leakcheck.output.html import charts


def test_a_score_is_drawn_from_zero_to_one_and_an_error_up_to_its_largest_value():
    assert charts.metric_scale("f1", [0.4, None]).length(0.4) == "40%"
    assert charts.metric_scale("rmse", [0.1, 0.4]).length(0.1) == "25%"


def test_a_negative_score_extends_the_axis():
    scale = charts.metric_scale("r2", [-1.0, 0.5])
    assert (scale.at(-1), scale.at(0), scale.length(-1)) == ("0%", "50%", "50%")


def test_zero_draws_nothing_and_a_little_draws_a_sliver():
    assert charts.scale([0, 0], to_one=False).length(0) == "0%"
    assert charts.scale([1e-9], to_one=True).length(1e-9) == "0.5%"


@pytest.mark.parametrize(
    ("share", "shown"),
    [(0, "0%"), (0.0002, "<0.1%"), (0.125, "12.5%"), (0.9998, ">99.9%"), (1, "100%")],
)
def test_a_share_is_never_rounded_to_a_certainty(share, shown):
    assert charts.bar_figure(share, True) == shown


def test_the_curve_spans_its_own_range():
    def curve(*thresholds):
        return charts.curve([{"threshold": t, "precision": 1, "recall": 0.25} for t in thresholds])

    assert curve(0.2, 0.6) == ("0.0,0.0 100.0,0.0", "0.0,75.0 100.0,75.0", 0.2, 0.6)
    assert curve(0.2, 0.6).at(0.3) == "25%"
    assert curve(-2, 6, None) == ("0.0,0.0 100.0,0.0", "0.0,75.0 100.0,75.0", -2, 6)
    assert curve(0.5) is None
