"""The calls that a project's settings declare. They win over libraries and over its own source."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Generic, TypeVar

from leakcheck.flow.state.declarations import endings, package_of

M = TypeVar("M")  # what a call means


class OwnCalls(Generic[M]):
    def __init__(self, meanings: Mapping[str, M] | None = None) -> None:
        self._meanings = meanings or {}

    def __bool__(self) -> bool:
        return bool(self._meanings)

    def imported(self, name: str) -> M | None:
        """As for a library's, the modules between the package and the name may be left out."""
        if not self._meanings:
            return None
        names = (f"{package_of(name)}.{ending}" for ending in endings(name))
        return next((self._meanings[each] for each in names if each in self._meanings), None)

    def defined(self, name: str) -> str | None:
        """The declared name of what the project defines. It may leave out folders, like `src`."""
        return next((each for each in (name, *endings(name)) if each in self._meanings), None)
