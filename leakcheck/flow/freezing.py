"""From drafts to facts: frozen records in which nothing of the interpreter is left."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import fields, is_dataclass, replace
from functools import cache, lru_cache
from operator import attrgetter
from pathlib import Path
from typing import Any, TypeVar

from leakcheck.core.places import Place
from leakcheck.facts.amounts import Amount
from leakcheck.facts.recipes import Recipe
from leakcheck.facts.records import Choice, Column, Model, Score, Step, UnscoredRows, WrittenFile
from leakcheck.facts.terms import OPAQUE, Token
from leakcheck.flow.state.drafts import (
    ChoiceDraft,
    FileDraft,
    ModelDraft,
    Prediction,
    ScoreDraft,
    Tag,
    UnknownStep,
)

T = TypeVar("T")

_PLAIN = {
    str,
    int,
    float,
    bool,
    bytes,
    type(None),
    Place,
    Token,
    Recipe,
    type(OPAQUE),
    type(Path()),
}


@cache
def _field_names(kind: type) -> list[str]:
    return [field.name for field in fields(kind)]


@lru_cache(256)
def _name_under(root: Path, path: Path) -> str:
    return (path.relative_to(root) if path.is_relative_to(root) else path).as_posix()


class Freezer:
    """What the drafts share, their records share."""

    def __init__(self, root: Path, sees_labels: Collection[Step], era: int) -> None:
        self._root, self._era = root, era
        self._sees_labels = sees_labels
        self._done: dict[int, tuple[object, Any]] = {}  # the draft is kept, and so is its `id`
        self._known: dict[int, tuple[object, tuple[Step, ...]]] = {}  # likewise
        self._steps: dict[Step, Step] = {}
        self._named: dict[str, int] = {}

    def model(self, draft: ModelDraft) -> Model:
        if id(draft) not in self._done:
            samples = (UnscoredRows(p.rows, p.features) for p in draft.predicted if not p.scores)
            self._record(
                draft,
                Model,
                scores=tuple(map(self.score, draft.scores)),
                choices=tuple(map(self._choice, draft.choices)),
                unscored=self.plain(tuple(samples)),
                inner_steps=self._known_steps(draft.inner_steps),
                escaped=draft.escape is not None,
                gaps=tuple(draft.gaps),
            )
        model: Model = self._done[id(draft)][1]
        return model

    def score(self, draft: ScoreDraft) -> Score:
        if id(draft) not in self._done:
            self._record(draft, Score)
        score: Score = self._done[id(draft)][1]
        return score

    def file(self, draft: FileDraft) -> WrittenFile:
        model = self.model(draft.model) if draft.model else None
        return WrittenFile(draft.place, draft.path, *self.plain(draft[2:4]), model=model)

    def _choice(self, draft: ChoiceDraft) -> Choice:
        by = self.score(draft.by) if draft.by else None
        return Choice(draft.place, draft.what, self.plain(draft.rows), draft.order, by)

    def _record(self, draft: ModelDraft | ScoreDraft, kind: type, **given: Any) -> None:
        given["id"] = self._identity(kind, draft.place)
        names = [name for name in _field_names(kind) if name not in given]
        copied = zip(names, self._each(attrgetter(*names)(draft)), strict=True)
        self._done[id(draft)] = draft, kind(**given, **dict(copied))

    def _identity(self, kind: type, place: Place) -> str:
        """Its place, and how many of its kind came there before it."""
        path = _name_under(self._root, place.path)
        name = ":".join(map(str, (kind.__name__.lower(), path, *place.order[1:])))
        self._named[name] = self._named.get(name, 0) + 1
        return f"{name}#{self._named[name]}"

    def _known_steps(self, steps: tuple[Step, ...]) -> tuple[Step, ...]:
        if id(steps) not in self._known:  # a table's columns mostly share theirs
            known = (self.plain(step) for step in steps if not isinstance(step, UnknownStep | Tag))
            self._known[id(steps)] = steps, tuple(dict.fromkeys(known))
        return self._known[id(steps)][1]

    def plain(self, value: T) -> T:
        if type(value) in _PLAIN:
            return value
        if (done := self._done.get(id(value))) is None:
            done = self._done[id(value)] = value, self._converted(value)
        result: T = done[1]
        return result

    def _each(self, values: Iterable[Any]) -> list[Any]:
        return [value if type(value) in _PLAIN else self.plain(value) for value in values]

    def _converted(self, value: Any) -> Any:
        kind, plain = Amount if isinstance(value, Amount) else type(value), self.plain
        if kind is Column:
            value = value._replace(steps=self._known_steps(value.steps)) if value.steps else value
        if kind in (tuple, frozenset, list):
            return kind(self._each(value))
        if isinstance(value, dict):
            return {plain(key): plain(item) for key, item in value.items()}
        is_fact = kind.__module__.startswith("leakcheck.facts.")
        if isinstance(value, tuple):
            return kind(*self._each(value)) if is_fact else tuple(self._each(value))
        if isinstance(value, Path):  # one in a store
            return value
        if isinstance(value, str):
            return value if is_fact else str(value)
        if is_fact and is_dataclass(kind):
            record = kind(*self._each([getattr(value, name) for name in _field_names(kind)]))
            return self._step(value, record) if isinstance(record, Step) else record
        if kind is Prediction or not hasattr(value, "serial"):
            return Token(self._era + len(self._done))
        return Token(value.serial)

    def _step(self, draft: Step, step: Step) -> Step:
        if draft in self._sees_labels:
            step = replace(step, sees_labels=True)
        self._done[id(step)] = step, step
        return self._steps.setdefault(step, step)
