"""F1, precision, recall or AUC is computed for each batch, averaged and reported.

## Why it matters

These are ratios of counts, or of pairs of rows, so the mean of the batches' values is not the value
for all the rows. A batch with no positive row scores zero, and AUC never compares rows of different
batches. The figure changes with the batch size and with the order of the rows.

Lightning takes such a mean of a value that `validation_step` logs, and Keras of a metric that is a
plain function. It stays quiet for losses, accuracy and other means, for progress display, for
batches of one example, for metric objects that pool their batches, and for averages over folds.

## Example

```python
import torch
from sklearn.metrics import f1_score
from torch.utils.data import DataLoader
from torchvision import datasets

net = torch.nn.Linear(784, 10)
for x, y in DataLoader(datasets.MNIST("data"), batch_size=32):
    torch.nn.functional.cross_entropy(net(x), y).backward()
scores = []
for x, y in DataLoader(datasets.MNIST("data", train=False), batch_size=32):
    scores.append(f1_score(y, net(x).argmax(1), average="macro"))
print(sum(scores) / len(scores))
```

## Use instead

```python
import torch
from sklearn.metrics import f1_score
from torch.utils.data import DataLoader
from torchvision import datasets

net = torch.nn.Linear(784, 10)
for x, y in DataLoader(datasets.MNIST("data"), batch_size=32):
    torch.nn.functional.cross_entropy(net(x), y).backward()
truth, guesses = [], []
for x, y in DataLoader(datasets.MNIST("data", train=False), batch_size=32):
    truth.extend(y)
    guesses.extend(net(x).argmax(1))
print(f1_score(truth, guesses, average="macro"))
```
"""

from collections.abc import Iterator

from leakcheck.facts.findings import Finding, Severity, TraceStep
from leakcheck.facts.traces import trace_of
from leakcheck.rulebook.context import Project
from leakcheck.rulebook.final_scores import testing_scores
from leakcheck.rulebook.registry import rule


@rule(
    "batch-averaged-metric", Severity.WARNING, stage="score", unmeasured="batches are not replayed"
)
def check(project: Project) -> Iterator[Finding]:
    for model, score in testing_scores(project):
        if mean := score.batch_mean:
            what = f"`{mean.metric}`" if mean.metric else "a ratio such as precision or recall"
            faults = (
                TraceStep(mean.averaged_at, "the batches' values are averaged here"),
                TraceStep(mean.place, "it is computed for one batch here"),
            )
            yield Finding(
                f"{what} is averaged over batches, which is not its value for all the rows",
                "gather the labels and predictions of all the batches and compute it once, or use "
                "a metric object that pools them",
                mean.place,
                trace_of(model, *faults, score=score, after_fit=True),
                models=(model,),
                cause=mean,
            )
