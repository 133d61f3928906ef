from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from leakcheck.core.edits import Fix, Merger, Rewrite, differences, spliced

TEXTS = st.lists(st.sampled_from(["a", "é", "f(x)", " ", "\n", "\n", "\r\n"]), max_size=20).map(
    "".join
)


def change(old, new):
    return Fix("", (Rewrite(Path("train.py"), None, old, new),))


@settings(derandomize=True, max_examples=300)
@given(TEXTS, TEXTS)
def test_the_differences_turn_one_text_into_the_other(old, new):
    assert spliced(old, differences(old, new)) == new


def test_an_edit_is_placed_in_bytes_of_its_line():
    [(place, text)] = change("a\né = f(x)\n", "a\né = f(x, y)\n").edits
    assert (place.line, place.column, place.end_line, place.end_column, text) == (2, 8, 2, 8, ", y")


def test_fixes_merge_unless_they_touch():
    old = "drop([a])\nfit(x)\n"
    merger = Merger([change(old, "drop([a, b])\nfit(x)\n")])
    assert not merger.takes(change(old, "drop([c])\nfit(x)\n"))
    for other in (change(old, "drop([a, c])\nfit(x)\n"), change(old, "drop([a])\nfit(y)\n")):
        assert merger.takes(other)
        merger.add(other)
    assert merger.whole.rewrites[0].new == "drop([a, b, c])\nfit(y)\n"
