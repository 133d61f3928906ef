"""Fingerprints, and the file of findings and listings that a team will fix later."""

from __future__ import annotations

import json
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from leakcheck.core import gate
from leakcheck.core.atomic import write_text
from leakcheck.core.errors import InputError
from leakcheck.core.places import Place, Skipped
from leakcheck.core.store_paths import relative_name
from leakcheck.engine.result import Sources
from leakcheck.facts.findings import Finding, Severity
from leakcheck.rulebook.registry import all_rules

VERSION = 1
_LAYOUT = re.compile(r"""#[^"'\n]*$|[\s,"'()\\]""", re.MULTILINE)  # what a formatter may change
_GRAVITY = {Severity.NOTE: 0, Severity.WARNING: 1, Severity.ERROR: 2, None: 3}
_GROWTH = 1.5  # tables grow, so a fault may grow this much and still be the known one
T = TypeVar("T")


class Entry(NamedTuple):
    """A finding, known by its code and not by its line number."""

    path: str  # from the project root
    rule: str
    code: str  # a hash
    columns: tuple[str, ...]
    # How bad the rule found it, whatever the settings say. An entry with none holds at any size.
    severity: Severity | None = None
    extent: int | None = None

    @property
    def size(self) -> tuple[int, int, float]:
        return len(self.columns), _GRAVITY[self.severity], self.extent or 0

    def holds(self, other: Entry) -> bool:
        """Whether the other, of the same code, is no worse than this."""
        return (
            set(self.columns) >= set(other.columns)
            and _GRAVITY[self.severity] >= _GRAVITY[other.severity]
            and (self.extent is None or _GROWTH * self.extent >= (other.extent or 0))
        )


class ListingEntry(NamedTuple):
    """Something that was not checked. The wording of the reason is no part of it."""

    path: str
    kind: str
    code: str


class Baseline(NamedTuple):
    findings: list[Entry]
    skipped: list[ListingEntry]


class Identities:
    def __init__(self, root: Path, sources: Sources) -> None:
        self._root = root
        self._sources = sources
        self._seen: Counter[Entry] = Counter()
        self._where = cache(self._find)

    def entry(self, finding: Finding) -> Entry:
        path, code = self._where(finding.place)
        return Entry(path, finding.rule, code, tuple(sorted(finding.columns)))

    def listing(self, skip: Skipped) -> ListingEntry:
        path, code = self._where(skip.place)
        return ListingEntry(path, skip.kind, code)

    def fingerprinted(self, finding: Finding) -> Finding:
        """Equal findings are told apart by the order in which they come here."""
        entry = self.entry(finding)
        self._seen[entry] += 1
        return replace(finding, fingerprint=_digest(json.dumps([entry[:4], self._seen[entry]])))

    def _find(self, place: Place) -> tuple[str, str]:
        relative = relative_name(place.path, self._root)
        return relative.as_posix(), _digest(_LAYOUT.sub("", gate.masked(self._code(place))))

    def _code(self, place: Place) -> str:
        if place.line is None:
            return ""
        numbers = range(place.line, (place.end_line or place.line) + 1)
        lines = [self._sources.source_line(place._replace(line=n)) or "" for n in numbers]
        encoded = [line.encode("utf-8", "replace") for line in lines]
        encoded[-1] = encoded[-1][: place.end_column]
        encoded[0] = encoded[0][place.column :]
        return b"\n".join(encoded).decode("utf-8", "replace")


def _digest(text: str) -> str:
    import hashlib

    return hashlib.sha256(text.encode()).hexdigest()[:20]


class Baselines:
    """Those that apply to a project. `roots` gives, for each file, where its paths start.

    `raised` are the findings as the rules gave them.
    """

    def __init__(self, roots: Mapping[Path, Path], sources: Sources, raised: Iterable[Finding]):
        self._sources = sources
        self._known = [(Identities(root, sources), read(file)) for file, root in roots.items()]
        self._raised = defaultdict(list)
        for finding in raised:
            self._raised[finding.rule, finding.place].append(finding)

    def part_findings(self, findings: list[Finding]) -> tuple[list[Finding], list[Finding]]:
        """The new ones and the known ones."""
        return self._part(
            findings,
            lambda names, known: _matched(
                known.findings, [self._entry(names, f) for f in findings]
            ),
        )

    def part_listings(self, listed: list[Skipped]) -> tuple[list[Skipped], list[Skipped]]:
        """The new ones and the known ones. Each entry stands for one listing."""

        def matched(names: Identities, known: Baseline) -> set[int]:
            spare, found = Counter(known.skipped), set()
            for index, entry in enumerate(map(names.listing, listed)):
                if spare[entry]:
                    spare[entry] -= 1
                    found.add(index)
            return found

        return self._part(listed, matched)

    def record(self, root: Path, findings: list[Finding], listed: list[Skipped]) -> Baseline:
        names = Identities(root, self._sources)
        alarms = (finding for finding in findings if finding.severity is not Severity.NOTE)
        return Baseline([self._entry(names, f) for f in alarms], list(map(names.listing, listed)))

    def _part(
        self, items: list[T], matched: Callable[[Identities, Baseline], set[int]]
    ) -> tuple[list[T], list[T]]:
        held = {index for names, known in self._known for index in matched(names, known)}
        new = [item for index, item in enumerate(items) if index not in held]
        return new, [items[index] for index in sorted(held)]

    def _entry(self, names: Identities, finding: Finding) -> Entry:
        there = self._raised[finding.rule, finding.place]
        parts = [part for part in there if set(part.columns) & set(finding.columns)] or there
        measure = all_rules()[finding.rule].extent
        return names.entry(finding)._replace(
            severity=max((part.severity for part in parts), key=_GRAVITY.__getitem__),
            extent=max(map(measure, parts)) if measure else None,
        )


def _matched(known: list[Entry], entries: list[Entry]) -> set[int]:
    """Which entries the baseline holds. Each of its own stands for one finding."""
    spare = defaultdict(list)
    for entry in sorted(known, key=lambda entry: entry.size):
        spare[entry[:3]].append(entry)
    found = set()
    for index, entry in sorted(enumerate(entries), key=lambda pair: pair[1].size, reverse=True):
        if holder := next((each for each in spare[entry[:3]] if each.holds(entry)), None):
            spare[entry[:3]].remove(holder)
            found.add(index)
    return found


def read(path: Path) -> Baseline:
    try:
        document = json.loads(path.read_bytes())
        if document["baseline_version"] != VERSION:
            raise InputError(f"{path}: another version of leakcheck wrote this baseline")
        listed = document.get("skipped", [])
        return Baseline(
            list(map(_read_entry, document["findings"])),
            [ListingEntry(*(str(each[key]) for key in ListingEntry._fields)) for each in listed],
        )
    except OSError as error:
        advice = "`--write-baseline` makes one"
        raise InputError(f"cannot read the baseline {path}: {error.strerror}; {advice}") from error
    except json.JSONDecodeError as error:
        raise InputError(f"the baseline {path} is damaged: {error}") from error
    except (ValueError, KeyError, TypeError, OverflowError, RecursionError) as error:
        raise InputError(f"{path} is damaged, or is no leakcheck baseline") from error


def _read_entry(stored: dict[str, Any]) -> Entry:
    return Entry(
        str(stored["path"]),
        str(stored["rule"]),
        str(stored["code"]),
        tuple(map(str, stored["columns"])),
        Severity(stored["severity"]) if "severity" in stored else None,
        int(stored["extent"]) if "extent" in stored else None,
    )


def write(path: Path, records: list[Baseline]) -> None:
    """One entry a line, so that a change to it is easy to review and to merge."""
    if path.is_file() and path.stat().st_size and b"baseline_version" not in path.read_bytes():
        raise InputError(f"{path} is no leakcheck baseline, so it is not overwritten")
    findings = _lines(entry for record in records for entry in record.findings)
    skipped = _lines(entry for record in records for entry in record.skipped)
    parts = f'"baseline_version": {VERSION}', f'"findings": {findings}', f'"skipped": {skipped}'
    write_text(path, "{\n  " + ",\n  ".join(parts) + "\n}\n")


def _lines(entries: Iterable[Entry | ListingEntry]) -> str:
    stored = ({k: v for k, v in entry._asdict().items() if v is not None} for entry in entries)
    return "[" + ",".join(sorted(f"\n    {json.dumps(entry)}" for entry in stored)) + "\n  ]"
