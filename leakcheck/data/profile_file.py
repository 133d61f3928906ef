"""`leakcheck-profile.json`: what the tables held, for a checkout that lacks them."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from leakcheck.core import gate
from leakcheck.core.errors import InputError
from leakcheck.data.scan.scan_records import Profile

PROFILE_NAME = "leakcheck-profile.json"
PROFILE_VERSION = 2  # 1 has no `tables`
_SHARE_DRIFT = 0.02
_IN_CLEAR = "kind path members label task group time entities distinct stretches".split()
Question = dict[str, Any]  # plain data with a `kind`, a `path` and the table's read `options`


class Provenance(NamedTuple):
    """What tells a table from its namesakes and from its later versions."""

    version: str | None = None  # its hash in DVC or Git LFS
    aliases: tuple[str, ...] = ()  # where the code's path may seem to lead without it; its digest
    readers: tuple[str, ...] = ()  # the code files that read it


class ProfileFile:
    def __init__(self, path: Path, exists: bool) -> None:
        self.path = path
        self.tables: dict[str, Provenance] = {}
        self._entries = self._load() if exists else []
        self.names = {*self.tables, *(asked["path"] for asked, _ in self._entries)}

    def _load(self) -> list[tuple[Question, Any]]:
        try:
            document = json.loads(self.path.read_text(encoding="utf-8-sig"))
            if document["profile_version"] not in (1, PROFILE_VERSION):
                raise self.unusable("another version of leakcheck wrote it")
            entries = [({**entry}, entry["found"]) for entry in document["entries"]]
            for question, _ in entries:
                del question["found"]
                question["path"] = PurePosixPath(question["path"]).as_posix()
            for name, table in dict(document.get("tables", {})).items():
                lists = (tuple(map(str, table[key])) for key in ("aliases", "readers"))
                self.tables[name] = Provenance(table["version"], *lists)
        except (OSError, ValueError, LookupError, TypeError, RecursionError) as error:
            raise self.unusable("it is damaged") from error
        return [(_stored(question), found) for question, found in entries]

    def unusable(self, why: str) -> UnusableProfile:
        return UnusableProfile(f"{PROFILE_NAME} cannot be used: {why}; run `leakcheck profile`")

    def answer(self, question: Question, keys: Iterable[str] | None = None) -> Any:
        """The entry that agrees with the question, on `keys` if they are given."""
        keys = [*(keys or question), "members", "test_members", "recipe", "test_recipe"]
        question = _stored(question)
        for asked, found in self._entries:
            if all(asked.get(key) == question.get(key) for key in keys):
                return found
        return None

    def name_of(self, path: str, readers: Iterable[str]) -> str:
        """The profile's name for a table. Where an absent file would be is only a guess."""
        if path in self.names:
            return path
        ours = set(readers)
        found = [
            name
            for name in self.names
            if (
                gate.sealed(path) in known.aliases
                and (not ours or not ours.isdisjoint(known.readers))
                if (known := self.tables.get(name))
                else _ends_alike(name, path)
            )
        ]
        return found[0] if len(found) == 1 else path


def _ends_alike(first: str, second: str) -> bool:
    """`train.csv` may be `v1/train.csv`, which `v2/train.csv` is not."""
    return f"/{first}".endswith(f"/{second}") or f"/{second}".endswith(f"/{first}")


def _stored(question: Question) -> Question:
    """Whatever is not known to name a file or a column may hold the code's constants."""

    def stored(key: str, detail: Any) -> Any:
        if isinstance(detail, dict):  # the encoding picks no other rows or columns
            detail = {name: item for name, item in detail.items() if "encoding" not in name}
        return detail if key.removeprefix("test_") in _IN_CLEAR else gate.sealed(detail)

    return {key: stored(key, detail) for key, detail in question.items()}


class UnusableProfile(InputError):
    pass


def document(entries: Iterable[tuple[Question, Any]], tables: Mapping[str, Provenance]) -> str:
    stored = [(_stored(question), found) for question, found in entries]
    ordered = sorted(stored, key=lambda entry: (entry[0]["path"], json.dumps(entry[0])))
    listed = [{**question, "found": found} for question, found in ordered]
    known = {
        name: {**table._asdict(), "aliases": list(map(gate.sealed, table.aliases))}
        for name, table in sorted(tables.items())
    }
    content = {"profile_version": PROFILE_VERSION, "tables": known, "entries": listed}
    return json.dumps(content, indent=1) + "\n"


def contradiction(saved: Profile, found: Profile) -> str | None:
    """How a table differs from its profile in what `check` would report. More rows do not."""
    names = [{column.name for column in side.verdicts.columns} for side in (saved, found)]
    if changed := sorted(names[0] ^ names[1]):
        return f"column `{changed[0]}` is {'new' if changed[0] in names[1] else 'gone'}"
    if changed := sorted(_suspects(saved) ^ _suspects(found)):
        return f"the verdict on `{changed[0].partition(':')[2]}` has changed"
    for name in {*saved.classes, *found.classes}:
        shares = [side.classes.get(name, 0) / max(side.rows, 1) for side in (saved, found)]
        if abs(shares[0] - shares[1]) > _SHARE_DRIFT:
            return "the shares of its classes have changed"
    return None


def _suspects(profile: Profile) -> set[str]:
    verdicts = profile.verdicts
    return {
        *(f"leak:{column}" for leak in verdicts.leaks for column in leak.columns),
        *(f"identifier:{identifier.column}" for identifier in verdicts.identifiers),
        *(f"entity:{entity.column}" for entity in verdicts.entities),
    }
