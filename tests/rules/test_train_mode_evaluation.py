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
