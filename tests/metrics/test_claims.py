import contextlib
import random

import pytest

from leakcheck.core.errors import InputError
from leakcheck.core.places import Place
from leakcheck.metrics.claim_checks import with_claims
from leakcheck.metrics.claim_files import read_claims
from leakcheck.metrics.counts import evaluate_tallies, tallies_of
from leakcheck.metrics.evaluation import Confusion

FORMS = {
    "flat.json": '{"accuracy": 0.86, "f1_score": 0.708, "seed": 3}',
    "nested.json": '{"test": {"Accuracy": "86%", "F1": 70.8}, "cv": {"accuracy": 0.5}}',
    "records.json": '[{"metric": "acc", "value": 0.86}, {"metric": "f1", "value": 0.708}]',
    "plain.yaml": "testAccuracy: 0.86\nf1-score: 0.708\nparams: {precision: 16}\n",
    "long.csv": "metric,value\naccuracy,0.86\nf1,0.708\n",
    "wide.csv": "Results\n\nmodel;accuracy;f1\nforest;0,86;0,708\n",
    "bare.csv": "accuracy,86 %\nF1 score,0.708\n",
}


@pytest.fixture
def claims(tmp_path):
    def read(text, name="metrics.json"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_claims(tmp_path / name)

    return read


@pytest.fixture
def wrong(claims, tmp_path):
    counts = tallies_of(Confusion(("0", "1"), ((138, 12), (16, 34))))
    evaluation = evaluate_tallies(Place(tmp_path), "predictions", counts)
    return lambda text: [m.claim.metric for m in with_claims(evaluation, claims(text)).mismatches]


@pytest.mark.parametrize("name", FORMS)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_each_form_gives_the_same_claims(claims, name, encoding):
    found = claims(FORMS[name].encode(encoding), name)
    assert {claim.metric: claim.value for claim in found if claim.side != "other"} == {
        "accuracy": 0.86,
        "f1": 0.708,
    }


@pytest.mark.parametrize(
    "text",
    [
        '{"accuracy": 0.9}',
        '{"accuracy": 86, "precision": 0.74}',
        '{"accuracy": 0.8600000143}',
        '{"f1": 0.808}',
        '{"recall": 0.92}',
        '{"train_accuracy": 0.99, "val_accuracy": 0.9412, "test_accuracy": 0.86}',
        '{"tree": {"accuracy": 0.71}, "forest": {"accuracy": 0.86}}',
        '{"roc_auc": 0.93}',
    ],
)
def test_claims_that_something_explains_are_accepted(wrong, text):
    assert wrong(text) == []


@pytest.mark.parametrize("value", ["0.93", "0.90", "0.87", "93", '"86.5%"', "1.0"])
def test_a_claim_beyond_its_rounding_is_a_mismatch(wrong, value):
    assert wrong(f'{{"accuracy": {value}, "recall": 0.68}}') == ["accuracy"]


def test_a_spread_saved_as_windows_1252(claims):
    [claim] = claims('{"accuracy": "0.86 ± 0.01"}'.encode("cp1252"))
    assert (claim.value, claim.spread) == (0.86, 0.01)


def test_a_claim_knows_its_line(claims):
    assert claims('{\n"rows": 0.93,\n"accuracy": 0.93\n}')[0].place.line == 3


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("m.json", "", "it is empty"),
        ("m.json", '{"accuracy": ', "cannot be read"),
        ("m.json", "[" * 100_000, "cannot be read"),
        ("m.json", '{"speed": 3}', "no known metric"),
        ("m.yaml", "a: &a [*a]", "cannot be read"),
        (
            "m.yaml",
            "a0: &a0 {x: 1}\n"
            + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}, *a{i}]\n" for i in range(40)),
            "over 200,000 values",
        ),
    ],
    ids=["empty", "cut", "deep", "other", "cycle", "bomb"],
)
def test_bad_files_name_their_cause(claims, name, text, message):
    with pytest.raises(InputError, match=message):
        claims(text, name)


def test_damaged_files_give_claims_or_a_message(claims):
    chance = random.Random(0)
    for _ in range(300):
        name, text = chance.choice(list(FORMS.items()))
        data = bytearray(text.encode())
        for _ in range(chance.randint(1, 4)):
            data[chance.randrange(len(data))] = chance.choice(b'\0\xff\n"[{:,e-9%&*')
        with contextlib.suppress(InputError):
            assert all(claim.doubt or claim.value <= 1 for claim in claims(bytes(data), name))
