"""What a reader can narrow the findings to."""

from __future__ import annotations

from collections import Counter
from typing import NamedTuple

from leakcheck.output.json import Document

SEVERITIES = ("error", "warning", "note")
_FIELDS = {"severity": "severity", "rule": "rule", "file": "path"}


class FilterChoice(NamedTuple):
    key: str  # safe in a selector, which a path is not
    findings: int


class Filters:
    def __init__(self, findings: list[Document]) -> None:
        self.choices: dict[str, dict[str, FilterChoice]] = {}
        for kind, field in _FIELDS.items():
            counts = Counter(found[field] for found in findings)
            names = sorted(counts, key=SEVERITIES.index if kind == "severity" else str)
            self.choices[kind] = {
                name: FilterChoice(str(number) if kind == "file" else name, counts[name])
                for number, name in enumerate(names, start=1)
            }
        self.useful = any(len(choices) > 1 for choices in self.choices.values())
        self.occurring = list(dict.fromkeys(map(self.keys, findings)))

    def keys(self, finding: Document) -> tuple[tuple[str, str], ...]:
        """Each kind of filter, with the key of the choice that shows this finding."""
        return tuple((kind, self.choices[kind][finding[f]].key) for kind, f in _FIELDS.items())
