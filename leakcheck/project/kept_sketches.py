"""Sketches from earlier checks, so that unchanged code is not parsed just to be left out."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from hashlib import blake2b
from pathlib import Path
from typing import Any, Protocol

from leakcheck.project.module_sketches import Sketch, sketch_of
from leakcheck.project.survey import Survey

Versions = dict[str, tuple[str, Sketch]]  # by path: the latest sketch, after its text's hash
_IN_MEMORY: Versions = {}


class Answers(Protocol):
    def get(self, question: object, stamps: object) -> Any: ...

    def put(self, question: object, stamps: object, answer: object) -> None: ...


class KeptSketches:
    cache: Answers | None = None

    def __init__(self, survey: Survey, declared: Iterable[str]) -> None:
        """`declared` are the dotted names of the calls that the settings declare."""
        self._survey = survey
        self.declared = sorted({name.rpartition(".")[2] for name in declared})
        self._made: Versions = {}

    def get(self, path: Path) -> Sketch:
        name, text = str(path), self._survey.texts.get(path)
        version = blake2b(repr((self.declared, text is None)).encode() + (text or b""))
        key = version.hexdigest()[:32]
        known, sketch = _IN_MEMORY.get(name, ("", ()))
        if known != key:
            known, sketch = self._stored.get(name, ("", ()))
        if known != key:
            sketch = sketch_of(path, text, self.declared)
            self._made[name] = key, sketch
        _IN_MEMORY[name] = key, (sketch := Sketch(*sketch))
        return sketch

    def store(self) -> None:
        if self.cache and self._made:
            present = set(map(str, self._survey.texts))
            self._stored = {k: v for k, v in self._stored.items() if k in present} | self._made
            self.cache.put("sketches", None, self._stored)
            self._made = {}

    @cached_property
    def _stored(self) -> Versions:
        return (self.cache and self.cache.get("sketches", None)) or {}
