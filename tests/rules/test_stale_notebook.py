import pytest

CELLS = [
    "import pandas as pd\ntable = pd.read_csv('table.csv')",
    "table.hist()",
    "from sklearn.model_selection import train_test_split\n"
    "a, b = train_test_split(table, random_state=0)",
    "from sklearn.linear_model import Ridge\nmodel = Ridge().fit(a[['x']], a['y'])",
    "model.score(b[['x']], b['y'])",
    "model.score(a[['x']], a['y'])",
]


@pytest.fixture
def notes(check):
    def run(counts, shown="0.9"):
        outputs = [{"output_type": "execute_result", "data": {"text/plain": shown}}]
        cells = [
            {"cell_type": "code", "source": source, "execution_count": count, "outputs": outputs}
            for source, count in zip(CELLS, counts, strict=True)
        ]
        return check({"train.ipynb": cells}, select=["stale-notebook"]).findings

    return run


@pytest.mark.parametrize(
    ("counts", "rerun"),
    [([9, 2, 3, 4, 5, 6], 1), ([1, 2, 9, 4, 5, 6], 3), ([1, 2, 8, 9, 5, 6], 4)],
)
def test_a_needed_cell_ran_after_the_scores(counts, rerun, notes):
    (note,) = notes(counts)
    assert note.place.cell == 5
    assert f"older than cell {rerun}," in note.message
    assert note.evidence[-1] == "other cells with stale scores: 6"


@pytest.mark.parametrize(
    "counts",
    [[1, 2, 3, 4, 5, 6], [1, 9, 3, 4, 5, 6], [1, 2, 3, 7, 9, 8], [1, 2, 3, 4, None, None]],
    ids=["in order", "a plot reran", "the scores reran too", "never run"],
)
def test_quiet(counts, notes):
    assert not notes(counts)


def test_a_score_that_is_not_shown_misleads_nobody(notes):
    assert not notes([9, 2, 3, 4, 5, 6], shown="")
