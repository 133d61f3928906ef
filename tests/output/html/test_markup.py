import html
import re

import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

from leakcheck.output.html import page, render
from leakcheck.output.html.markup import highlighted, prose, sentence
from leakcheck.output.wording import harmless

TAG = "<u id='x'>&amp;"
# These hold leakcheck's own words, which choose styles and links.
KEYWORDS = {"by", "kind", "metric", "rule", "severity", "side", "findings", "fingerprint"}
PIECES = st.sampled_from([*"<>&\"'`#\\\t\r\u202e é\U0001f600", "if ", "f'{", "1.5", "x", "\ufeff"])


def text_of(markup):
    return html.unescape(re.sub("<[^>]*>", "", str(markup)))


def marked_up(value, key=""):
    if isinstance(value, dict):
        return {name: marked_up(item, name) for name, item in value.items()}
    if isinstance(value, list):
        return [marked_up(item, key) for item in value]
    return value + TAG if isinstance(value, str) and key not in KEYWORDS else value


def test_markup_in_any_field_stays_text(deliveries):
    drawn = page(marked_up(deliveries.to_dict()))
    assert "&lt;u id=" in drawn
    assert "<u " not in drawn


def test_markup_in_a_column_a_path_a_class_and_a_line_stays_text(audit, visit):
    late = np.arange(400) % 4 == 0
    table = {
        "km": np.random.default_rng(0).normal(size=400),
        "<i>refund</i>": np.where(late, 5, 0),
        "late": np.where(late, "<s>late</s>", "on time"),
    }
    script = """
        import pandas as pd
        from sklearn.model_selection import train_test_split
        from sklearn.tree import DecisionTreeClassifier

        orders = pd.read_csv("orders.csv")  # </code><em>all</em>
        X, y = orders.drop(columns="late"), orders["late"]
        X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=0)
        DecisionTreeClassifier().fit(X_train, y_train).score(X_test, y_test)
    """
    result = audit({"<u>&amp;.py": script, "orders.csv": pd.DataFrame(table)})
    shown = visit(render(result))
    assert shown.locator("i, s, u, em").count() == 0
    for text in ("<i>refund</i>", "<s>late</s>", "<u>&amp;.py", "</code><em>all</em>"):
        assert text in shown.inner_text("main")


def test_a_password_in_a_traced_line_is_masked(audit):
    result = audit("""
        import pandas as pd
        from sklearn.linear_model import Ridge

        rows = pd.read_csv("rows.csv", storage_options={"password": "hunter2"})
        X, y = rows[["a"]], rows["y"]
        Ridge().fit(X, y).score(X, y)
    """)
    assert '{"password": "***"}' in text_of(render(result))
    assert "hunter2" not in text_of(render(result))


def test_the_span_is_marked_and_tokens_are_coloured():
    step = {"source": "    y = f('<', 2)  # why", "start": 8, "end": 17}
    assert highlighted(step) == (
        'y = <mark>f(<wbr><span class="string">&#39;&lt;&#39;</span>, '
        '<span class="number">2</span>)</mark>  <span class="comment"># why</span>'
    )


@settings(max_examples=100, derandomize=True, deadline=None, database=None)
@given(st.lists(PIECES, max_size=12).map("".join), st.integers(0, 20), st.integers(0, 20))
def test_highlighting_changes_no_character(line, start, length):
    drawn = highlighted({"source": line, "start": start, "end": start + length})
    assert text_of(drawn) == harmless(line.lstrip().replace("\t", " "))


def test_names_are_set_as_code_and_cannot_reorder_the_text():
    assert prose("`a<b` or `\u202e` and `") == r"<code>a&lt;b</code> or <code>\u202e</code> and `"


def test_only_a_long_name_is_given_places_to_wrap():
    assert prose("`voucher_eur`") == "<code>voucher_eur</code>"
    assert prose("`models/<HistGradient_boosting>`") == (
        "<code>models/<wbr>&lt;Hist<wbr>Gradient_<wbr>boosting&gt;</code>"
    )


def test_a_sentence_gets_a_capital_unless_it_starts_with_a_name():
    assert sentence("held-out rows are few") == "Held-out rows are few"
    for text in ("train.py is broken", "x_test is small", "`late` is rare", ""):
        assert sentence(text) == text
