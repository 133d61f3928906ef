"""Held-out rows pass through random training augmentation.

## Why it matters

The score is then taken on cropped, turned or recoloured copies, which differ at each pass. It is
noisier and usually lower than the score on real inputs, and so is a poor guide to which epoch or
model to keep. It often comes of splitting a dataset that already has its transform: `random_split`
and `Subset` share their dataset's, and `ImageDataGenerator` augments both of its subsets.

It stays quiet for fixed resizing and cropping, for Keras layers inside the model, which only act in
training, for passes that are repeated to average over augmentations, and where the same rows are
also scored as they are. It does not see flips and turns that are written by hand.

## Example

```python
from keras.applications import ResNet50
from keras.preprocessing.image import ImageDataGenerator

shaken = ImageDataGenerator(rotation_range=30, validation_split=0.2)
train = shaken.flow_from_directory("leaves", subset="training")
valid = shaken.flow_from_directory("leaves", subset="validation")
ResNet50().fit(train, validation_data=valid)
```

## Use instead

```python
from keras.applications import ResNet50
from keras.preprocessing.image import ImageDataGenerator

shaken = ImageDataGenerator(rotation_range=30, validation_split=0.2)
steady = ImageDataGenerator(validation_split=0.2)
train = shaken.flow_from_directory("leaves", subset="training")
valid = steady.flow_from_directory("leaves", subset="validation")
ResNet50().fit(train, validation_data=valid)
```
"""

from collections.abc import Iterator

from leakcheck.facts.findings import Finding, Severity, TraceStep
from leakcheck.facts.records import Score
from leakcheck.facts.traces import trace_of
from leakcheck.rulebook.context import Project
from leakcheck.rulebook.final_scores import at_fault_throughout
from leakcheck.rulebook.registry import rule


def _is_at_fault(score: Score) -> bool:
    return score.augmentation is not None and not score.repeated


@rule(
    "augmented-holdout",
    Severity.WARNING,
    gives_way_to=("resample-before-split", "group-overlap"),
    stage="features",
    unmeasured="a network is not replayed",
)
def check(project: Project) -> Iterator[Finding]:
    for model, score in at_fault_throughout(project, _is_at_fault, lambda score: score.rows):
        if score.augmentation:
            transform, place = score.augmentation
            faults = (
                TraceStep(transform.place, f"`{transform.name}` changes each input at random"),
                TraceStep(place, "the held-out rows pass through it here"),
            )
            yield Finding(
                f"held-out rows are scored after the random augmentation of `{transform.name}`",
                "read the held-out rows through a dataset or generator of their own, which only "
                "resizes and normalises",
                place,
                trace_of(model, *faults, score=score),
                models=(model,),
                cause=score.augmentation,
            )
