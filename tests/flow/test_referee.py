"""A short run of benchmarks/referee.py: real runs contradict no alarm and nothing verified."""

import importlib
from collections import Counter
from pathlib import Path

import pytest

SEEDS = range(80)
READ = "data = pd.read_csv('rides.csv')"
SPLIT = "train, test = train_test_split(data, random_state=0)"
FIT = "model = LogisticRegression().fit(train[['km']], train['late'])"
SCORE = "model.score(test[['km']], test['late'])"
SCALE = "{0}[['km']] = StandardScaler().fit_transform({0}[['km']])".format
COPY = "data = pd.concat(RandomOverSampler().fit_resample(data[['km']], data['late']), axis=1)"
KNOWN = {
    "": [SPLIT, SCALE("train"), FIT, SCORE.replace("test", "train"), SCORE],
    "fit-before-split": ["data['km'] -= data['km'].mean()", SPLIT, FIT, SCORE],
    "fit-on-test": [SPLIT, SCALE("test"), FIT, SCORE],
    "label-in-features": ["data['km'] *= data['late']", SPLIT, FIT, SCORE],
    "no-holdout": ["train = test = data", FIT, SCORE],
    "resample-before-split": [COPY, SPLIT, FIT, SCORE],
    "train-test-overlap": ["train, test = data[:30], data[20:]", FIT, SCORE],
}


@pytest.fixture
def referee(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    return importlib.import_module("referee")


def program_of(referee, lines):
    imports = importlib.import_module("referee_programs").IMPORTS
    return referee.Program({"train.py": "\n".join([imports, "import os", READ, *lines])}, {})


@pytest.mark.parametrize("rule", KNOWN)
def test_a_run_shows_its_fault(referee, rule):
    [[fit]] = referee.runs(program_of(referee, KNOWN[rule]))
    assert referee.faults(fit)[0] == set(rule.split())


def test_wrong_answers_are_contradicted(referee):
    lines = [f"if os.environ.get('FAST'): {SCALE('data')}", SPLIT, FIT, SCORE]
    recorded = referee.runs(program_of(referee, lines))
    path, line = place = recorded[0][0].place
    model = [{"path": path, "line": line}]
    report = {
        "verified": [{"rule": rule, "places": model} for rule in referee.RULES],
        "findings": [{"rule": rule, "models": model} for rule in referee.RULES],
        "skipped": [],
    }
    false = [("raised", rule, place) for rule in referee.RULES if rule != "fit-before-split"]
    wrong = referee.ruling(report, recorded).contradictions
    assert wrong == [*false, ("verified", "fit-before-split", place)]


def test_runs_contradict_nothing(referee):
    for seed in SEEDS:
        program = referee.generated(seed)
        wrong = referee.judged(program).contradictions
        assert not wrong, f"seed {seed}: {referee.shown(*referee.shrunk(program, wrong[0]))}"


def test_programs_with_nothing_hidden_get_answers(referee):
    totals = Counter()
    for seed in range(1000, 1040):
        totals.update(referee.tally(referee.judged(referee.generated(seed, hide=False))))
    # A held-out score that only some runs reach raises nothing, and verifies nothing.
    assert totals["faulty, with no alarm or listing"] <= 0.1 * totals["with a fault in some run"]
    assert totals["with an alarm"] >= 0.8 * totals["with a fault in some run"] > 0
    assert totals["with a listing"] <= 0.2 * totals["programs"]
