"""A network with dropout or batch norm scores held-out rows in training mode.

## Why it matters

In training mode, dropout zeroes units at random, and batch norm goes by the batch at hand and adds
it to its running statistics. The score then changes with the run and with the batch size, and is
not that of the network which is deployed. `torch.no_grad()` does not change the mode.

It also fires for `training=True` in a Keras call, and for `F.dropout` without `training=`, which
`eval()` does not switch off. It stays quiet for passes that are repeated to sample the dropout, and
where only the dropout layers are switched on.

## Example

```python
import numpy as np
import torch
from torch import nn

net = nn.Sequential(nn.Linear(20, 64), nn.Dropout(0.5), nn.Linear(64, 1))
train, test = torch.tensor(np.load("train.npy")), torch.tensor(np.load("test.npy"))
nn.functional.mse_loss(net(train[:, 1:]), train[:, 0]).backward()
with torch.no_grad():
    print(nn.functional.mse_loss(net(test[:, 1:]), test[:, 0]))
```

## Use instead

```python
import numpy as np
import torch
from torch import nn

net = nn.Sequential(nn.Linear(20, 64), nn.Dropout(0.5), nn.Linear(64, 1))
train, test = torch.tensor(np.load("train.npy")), torch.tensor(np.load("test.npy"))
nn.functional.mse_loss(net(train[:, 1:]), train[:, 0]).backward()
net.eval()
with torch.no_grad():
    print(nn.functional.mse_loss(net(test[:, 1:]), test[:, 0]))
```
"""

from collections.abc import Iterator

from leakcheck.facts.findings import Finding, Severity, TraceStep
from leakcheck.facts.records import Model, Score
from leakcheck.facts.traces import reached_by, trace_of
from leakcheck.rulebook.clean import clean_models
from leakcheck.rulebook.context import Project
from leakcheck.rulebook.final_scores import at_fault_throughout
from leakcheck.rulebook.registry import Proposers, rule

_HELP = {
    "network": "call `.eval()` on the network before scoring, and `.train()` before more training",
    "call": "pass `training=False` when scoring",
    "layer": "pass `training=self.training` to it, and call the network's `.eval()` to score",
}


def _is_evaluated(model: Model) -> bool:
    return bool(model.held_out) and all(s.forward and s.forward.evaluates for s in model.held_out)


def _is_at_fault(score: Score) -> bool:
    return bool(score.forward and score.forward.layer) and not score.repeated


def _fixes() -> Proposers:
    from leakcheck.fixes import network_modes

    return [network_modes.evaluation_mode]


@rule(
    "train-mode-evaluation",
    Severity.WARNING,
    stage="score",
    unmeasured="a network is not replayed",
    clean=clean_models("The network is in evaluation mode when it is scored", _is_evaluated),
    fixes=_fixes,
)
def check(project: Project) -> Iterator[Finding]:
    for model, score in at_fault_throughout(project, _is_at_fault, lambda s: (s.place, s.rows)):
        if (forward := score.forward) and (layer := forward.layer):
            faults = (
                TraceStep(layer.place, f"`{layer.name}` applies {layer.effect}"),
                *reached_by(model, score, "the held-out rows are passed here"),
                TraceStep(forward.place, "the network runs in training mode here"),
            )
            yield Finding(
                f"held-out rows are scored while `{layer.name}` is in training mode",
                _HELP[forward.set_by],
                layer.place if forward.set_by == "layer" else forward.place,
                trace_of(model, *faults, score=score, after_fit=True),
                models=(model,),
                cause=forward,
            )
