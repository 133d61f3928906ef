import random
from pathlib import Path

import numpy as np
import pytest
from sklearn import metrics

from leakcheck.core.places import Place
from leakcheck.metrics.counts import evaluate_tallies
from leakcheck.metrics.printed import printed_claims, printed_pairs, printed_tables

PLACE = Place(Path("model.ipynb"))


@pytest.mark.parametrize(
    "text",
    [
        "[[138  12]\n [ 16  34]]\n",
        "array([[138,  12],\n       [ 16,  34]], dtype=int64)",
        "Confusion matrix: tensor([[138.,  12.],\r\n        [ 16.,  34.]])",
    ],
)
def test_matrices(text):
    assert [table.confusion.counts for table in printed_tables(text)] == [((138, 12), (16, 34))]


@pytest.mark.parametrize(
    "text",
    ["[[1 2 3]\n [4 5 6]]", "[[0.9 0.1]\n [0.2 0.8]]", "[[[1 2]\n  [3 4]]\n\n [[5 6]\n  [7 8]]]"],
)
def test_other_arrays_are_no_matrices(text):
    assert printed_tables(text) == []


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("seed", range(20))
def test_a_report_gives_its_metrics_back_within_the_slack(seed):
    chance = np.random.default_rng(seed)
    shares = chance.dirichlet(np.ones(2 + seed % 3)) * 0.96 + 0.04 / (2 + seed % 3)
    truth = chance.choice(len(shares), 3000, p=shares)
    guesses = chance.choice(len(shares), 3000, p=shares)
    predicted = np.where(chance.random(3000) < chance.random(), truth, guesses)
    (table,) = printed_tables(metrics.classification_report(truth, predicted))
    found = evaluate_tallies(PLACE, "classification report", table.tallies)
    exact = metrics.f1_score(truth, predicted, average=None)
    assert [figures.f1 for figures in found.classes] == pytest.approx(exact, abs=3 * table.rounding)
    assert found.metrics["accuracy"] == pytest.approx(np.mean(truth == predicted), abs=0.006)


def test_named_scores():
    text = "Epoch 3 accuracy: 0.5\nk = 3, accuracy: 0.7\nTest accuracy: 93.5%  F1-score = 0.71\n"
    qualified, *claims = printed_claims(text, PLACE)
    assert (qualified.value, bool(qualified.doubt)) == (0.7, True)
    found = [(claim.metric, claim.value, claim.side) for claim in claims if not claim.doubt]
    assert found == [("accuracy", 0.935, "test"), ("f1", 0.71, "test")]


def test_training_scores_pair_with_their_neighbours():
    text = "Train R2: 0.99\nTest R2: 0.6\nTest R2: 0.7\nTrain R2: 0.8\n"
    pairs = [(ours.value, theirs.value) for ours, theirs in printed_pairs(text, PLACE)]
    assert pairs == [(0.99, 0.6), (0.8, 0.7)]


def test_damaged_output_gives_only_sound_counts():
    report = metrics.classification_report([0, 1, 1, 0, 0], [0, 1, 0, 0, 1])
    text = f"[[2 1]\n [1 1]]\nAccuracy: 0.6\n{report}"
    chance = random.Random(0)
    for _ in range(1000):
        letters = list(text)
        for _ in range(chance.randint(1, 5)):
            letters[chance.randrange(len(letters))] = chance.choice("0019 .[]\n,e-%٣")
        damaged = "".join(letters)
        assert all(claim.doubt or claim.value <= 1 for claim in printed_claims(damaged, PLACE))
        for table in printed_tables(damaged):
            assert all(0 <= t.hits <= min(t.rows, t.predicted) for t in table.tallies)
