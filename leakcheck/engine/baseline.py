"""Fingerprints, and the file of findings that a team has decided to mend later."""

from __future__ import annotations

import json
import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from leakcheck.core.atomic import write_text
from leakcheck.core.places import InputError, Place
from leakcheck.core.secrets import mask
from leakcheck.engine.result import Sources
from leakcheck.facts.findings import Finding

VERSION = 1
_LAYOUT = re.compile(r"""#[^"'\n]*$|[\s,"'()\\]""", re.MULTILINE)  # what a formatter may change


class Entry(NamedTuple):
    """A finding, known by its code and not by its line number."""

    path: str  # from the project root
    rule: str
    code: str  # a hash
    columns: tuple[str, ...]


class Identities:
    def __init__(self, root: Path, sources: Sources) -> None:
        self._root = root
        self._sources = sources
        self._seen: Counter[Entry] = Counter()

    def entry(self, finding: Finding) -> Entry:
        path = finding.place.path
        relative = os.path.relpath(path, self._root) if path.drive == self._root.drive else path
        code = _digest(_LAYOUT.sub("", mask(self._code(finding.place))))
        return Entry(Path(relative).as_posix(), finding.rule, code, tuple(sorted(finding.columns)))

    def fingerprinted(self, finding: Finding) -> Finding:
        """Equal findings are told apart by the order in which they come here."""
        entry = self.entry(finding)
        self._seen[entry] += 1
        return replace(finding, fingerprint=_digest(json.dumps([entry, self._seen[entry]])))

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


def matched(known: Iterable[Entry], entries: list[Entry]) -> list[bool]:
    """Which entries the baseline holds. Each of its own stands for one finding, with its columns
    or fewer."""
    spare = defaultdict(list)
    for entry in sorted(known, key=lambda entry: len(entry.columns)):
        spare[entry[:3]].append(set(entry.columns))
    found = [False] * len(entries)
    for index, entry in sorted(enumerate(entries), key=lambda pair: -len(pair[1].columns)):
        for columns in spare[entry[:3]]:
            if columns.issuperset(entry.columns):
                spare[entry[:3]].remove(columns)
                found[index] = True
                break
    return found


def read(path: Path) -> list[Entry]:
    try:
        document = json.loads(path.read_bytes())
        if document["baseline_version"] != VERSION:
            raise InputError(f"{path}: another version of leakcheck wrote this baseline")
        return [
            Entry(str(e["path"]), str(e["rule"]), str(e["code"]), tuple(map(str, e["columns"])))
            for e in document["findings"]
        ]
    except OSError as error:
        advice = "`--write-baseline` makes one"
        raise InputError(f"cannot read the baseline {path}: {error.strerror}; {advice}") from error
    except json.JSONDecodeError as error:
        raise InputError(f"the baseline {path} is damaged: {error}") from error
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise InputError(f"{path} is damaged, or is no leakcheck baseline") from error


def write(path: Path, entries: Iterable[Entry]) -> None:
    """One finding a line, so that a change to it is easy to review and to merge."""
    if path.is_file() and path.stat().st_size and b"baseline_version" not in path.read_bytes():
        raise InputError(f"{path} is no leakcheck baseline, so it is not overwritten")
    lines = ",".join(f"\n    {json.dumps(entry._asdict())}" for entry in sorted(entries))
    write_text(path, f'{{\n  "baseline_version": {VERSION},\n  "findings": [{lines}\n  ]\n}}\n')
