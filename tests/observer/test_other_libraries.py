"""The boosters' own interfaces, Keras and PyTorch."""

import pytest

SPLIT = "a, b, ya, yb = train_test_split(X, y, random_state=0)\n"
LEAKY = "X = orders.drop(columns='late')\n"
BOOSTERS = {
    "xgboost": (
        "watch = dict(evals=[(xgboost.DMatrix(b, yb), "
        "'test')], early_stopping_rounds=2, verbose_eval=0)",
        "risk = xgboost.train({'objective': 'binary:logistic'}, "
        "xgboost.DMatrix(a, label=ya), 9, **watch)"
        ".predict(xgboost.DMatrix(b))",
    ),
    "lightgbm": (
        "watch = dict(valid_sets=[lightgbm.Dataset(b, "
        "yb)], callbacks=[lightgbm.early_stopping(2)])",
        "risk = lightgbm.train({'objective': 'binary', "
        "'verbose': -1}, lightgbm.Dataset(a, ya), 9, **watch)"
        ".predict(b)",
    ),
    "catboost": (
        "watch = dict(eval_set=catboost.Pool(b, yb))",
        "risk = catboost.CatBoostClassifier(9, verbose=0, allow_writing_files=False)"
        ".fit(catboost.Pool(a, ya), **watch).predict_proba(b)[:, 1]",
    ),
}


@pytest.mark.parametrize("library", BOOSTERS)
def test_a_native_booster(hidden, library):
    watch, train = BOOSTERS[library]

    def run(features, watching):
        return hidden(
            f"import {library}\n{features}{SPLIT}{watching}\n"
            f"{train}\nscore = roc_auc_score(yb, risk)"
        )

    sound, [leak] = run("", "watch = {}"), run(LEAKY, "watch = {}").alarms
    assert sound.rules == [] and leak.columns == ("refund",)
    assert leak.impact.corrected == pytest.approx(sound.names["score"], abs=0.02)
    assert run("", watch).rules == ["tuned-on-test"]


@pytest.fixture
def torch():
    return pytest.importorskip("torch", reason="PyTorch is not installed")


KERAS = """
import keras
model = keras.Sequential([keras.layers.Dense(1, "sigmoid")])
model.compile("adam", "binary_crossentropy")
stop = [keras.callbacks.EarlyStopping(restore_best_weights=True)]
"""


@pytest.mark.parametrize(
    ("fit", "rules"),
    [
        ("a, ya, validation_split=0.2, callbacks=stop", []),
        ("a, ya, validation_data=(b, yb)", []),
        ("a, ya, validation_data=(b, yb), callbacks=stop", ["tuned-on-test"]),
        ("X, y", ["train-test-overlap"]),
    ],
)
def test_keras(hidden, torch, fit, rules):
    run = hidden(f"{KERAS}{SPLIT}model.fit({fit}, verbose=0)\nmodel.evaluate(b, yb, verbose=0)")
    assert run.rules == rules and [entry.followed for entry in run.result.models] == [True]


LOOP = """
import torch
from torch.utils.data import *

class Jittered(Dataset):
    def __len__(self):
        return len(X)
    def __getitem__(self, index):
        return inputs[index] + torch.randn(10), labels[index]

inputs, labels = torch.tensor(X.values).float(), torch.tensor(y.values)
{}
network = torch.nn.Linear(10, 2)
optimiser = torch.optim.SGD(network.parameters(), 0.01)
training = DataLoader(train, 64, shuffle=True, **options)
validation = DataLoader(valid, 64)
for epoch in range(2):
    for rows, truth in training:
        optimiser.zero_grad()
        torch.nn.functional.cross_entropy(network(rows), truth).backward()
        optimiser.step()
    with torch.no_grad():
        right = sum((network(rows).argmax(1) == truth).sum() for rows, truth in validation)
"""
SIDES = "options = {}; whole = %s; train, valid = random_split(whole, [300, 100])\n"
TENSORS, JITTERED = SIDES % "TensorDataset(inputs, labels)", SIDES % "Jittered()"
WORKERS = "options = dict(num_workers=1, persistent_workers=True, multiprocessing_context='fork')\n"


@pytest.mark.parametrize(
    ("sides", "rules"),
    [
        (TENSORS, []),
        (JITTERED + WORKERS, []),
        (TENSORS + "valid = train", ["no-holdout"]),
        (JITTERED + WORKERS + "valid = train", ["no-holdout"]),
        (JITTERED + "valid = whole", ["train-test-overlap"]),
        (TENSORS + "valid = random_split(whole, [300, 100])[1]", ["train-test-overlap"]),
        (TENSORS + "valid = TensorDataset(*whole[train.indices])", ["no-holdout"]),
        (
            "inputs = torch.tensor(StandardScaler().fit_transform(X)).float()\n" + TENSORS,
            ["fit-before-split"],
        ),
    ],
)
def test_a_pytorch_loop(hidden, torch, sides, rules):
    run = hidden(LOOP.format(sides))
    assert run.rules == rules and [entry.followed for entry in run.result.models] == [True]
    assert "another process" not in run.reasons


def test_two_data_sets_of_random_items_are_not_known_to_differ(hidden, torch):
    run = hidden(LOOP.format("options = {}; train, valid = Jittered(), Jittered()"))
    assert run.rules == [] and "altered at random" in run.reasons


def test_steps_without_a_loader_are_listed(hidden, torch):
    run = hidden("""
        import torch
        network = torch.nn.Linear(10, 1)
        network(torch.tensor(X.values).float()).sum().backward()
        torch.optim.SGD(network.parameters(), 0.1).step()
    """)
    assert "no batch from a `DataLoader`" in run.reasons


def test_the_random_stream_of_a_pytorch_loop_is_unchanged(hidden, torch):
    code = "import torch; torch.manual_seed(0)" + LOOP.format(JITTERED) + "last = torch.rand(3)"
    observed = hidden(code).names
    plain = dict(observed)
    exec(code, plain)
    assert torch.equal(observed["last"], plain["last"])
    assert torch.equal(observed["network"].weight, plain["network"].weight)
