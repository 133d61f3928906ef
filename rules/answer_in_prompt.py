"""Few-shot examples are drawn from the scored items, and can include the item itself.

## Why it matters

Whenever the draw hits the item, its answer stands in the prompt and the model has only to copy it.
With `k` examples from `n` items, that is `k` in `n` of the score: much, in a small subject or in a
quick trial on a few items.

It fires where one text or one chat holds a question, and also the questions and answers of other
rows, and where that answer column is then compared with something. It stays quiet for a separate
pool, and for any test or slice that may leave the item out. It does not see items that are
objects of the project's own class, or columns that are picked by a computed position.

## Example

```python
import random

from datasets import load_dataset
from transformers import pipeline

solve = pipeline("text-generation")
items = list(load_dataset("riddles", split="test"))
for item in items:
    shots = random.sample(items, 5)
    shown = "".join(f"{shot['question']} {shot['answer']}. " for shot in shots)
    print(solve(shown + item["question"]) == item["answer"])
```

## Use instead

```python
import random

from datasets import load_dataset
from transformers import pipeline

solve = pipeline("text-generation")
pool = list(load_dataset("riddles", split="train"))
for item in load_dataset("riddles", split="test"):
    shots = random.sample(pool, 5)
    shown = "".join(f"{shot['question']} {shot['answer']}. " for shot in shots)
    print(solve(shown + item["question"]) == item["answer"])
```
"""

from collections.abc import Iterator

from leakcheck.facts import algebra
from leakcheck.facts.findings import Finding, Severity, TraceStep
from leakcheck.facts.mentions import read_note
from leakcheck.rulebook.context import Project
from leakcheck.rulebook.registry import rule


@rule("answer-in-prompt", Severity.ERROR, stage="split", unmeasured="a prompt is not replayed")
def check(project: Project) -> Iterator[Finding]:
    for prompt in project.facts.prompts:
        if algebra.overlap(prompt.shots, prompt.scored):
            answer = f"`{prompt.answer}`" if prompt.answer else "answer"
            steps = (
                *(TraceStep(each.place, read_note(each, False)) for each in prompt.scored.sources),
                TraceStep(prompt.drawn_at, "the examples are drawn from the scored items here"),
                TraceStep(prompt.shown_at, f"each is written out with its {answer}"),
                TraceStep(prompt.place, "the item's question joins them here"),
                TraceStep(prompt.scored_at, "and the reply is scored here"),
            )
            by_line = {step.place[:3]: step for step in steps} | {prompt.drawn_at[:3]: steps[-4]}
            yield Finding(
                f"the few-shot examples can include the scored item, with its {answer}",
                "draw the examples from rows that are not scored, or leave the item out of them",
                prompt.drawn_at,
                tuple(by_line.values()),
            )
