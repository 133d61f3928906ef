import random

import pytest

SCRIPT = """\
import numpy as np, torch
from sklearn.model_selection import train_test_split
from torch import nn
X, X_test, y, y_test = train_test_split(np.load("x.npy"), np.load("y.npy"), random_state=0)
net = nn.Sequential(nn.Linear(8, 8), nn.Dropout())
nn.functional.mse_loss(net(X), y).backward()
{}
print(nn.functional.mse_loss(net(X_test), y_test))
"""


@pytest.mark.parametrize(
    ("switch", "is_verified"),
    [
        ("net.eval()", True),
        ("net.train(False)", True),
        ("net.train()", False),
        ("net.train(mode)", False),
        ("if mode: net.eval()", False),
    ],
)
def test_only_a_mode_that_is_known_is_verified(check, switch, is_verified):
    verified = check(SCRIPT.format(switch)).to_dict()["verified"]
    assert ("train-mode-evaluation" in {each["rule"] for each in verified}) == is_verified


@pytest.mark.parametrize("seed", range(10))
def test_the_last_switch_decides(check, seed):
    modes = {"eval()": False, "train()": True, "train(False)": False, "train(mode=True)": True}
    calls = random.Random(seed).choices([*modes, "cpu()", "zero_grad()"], k=4)
    trains = [True, *(modes[call] for call in calls if call in modes)][-1]
    findings = check(SCRIPT.format("; ".join(f"net.{call}" for call in calls))).findings
    assert [finding.rule for finding in findings] == ["train-mode-evaluation"] * trains
