"""`leakcheck-profile.json`: what the tables held, for a checkout that lacks them."""

from __future__ import annotations

import json
from collections.abc import Iterable
from pathlib import Path, PurePosixPath
from typing import Any

from leakcheck.core.errors import InputError
from leakcheck.data.scan.scan_records import Profile

PROFILE_NAME = "leakcheck-profile.json"
PROFILE_VERSION = 1
_SHARE_DRIFT = 0.02
Question = dict[str, Any]  # plain data with a `kind`, a `path` and the table's read `options`


class ProfileFile:
    def __init__(self, path: Path, exists: bool) -> None:
        self.path = path
        self._entries = self._load() if exists else []

    def _load(self) -> list[tuple[Question, Any]]:
        try:
            document = json.loads(self.path.read_text(encoding="utf-8-sig"))
            if document["profile_version"] != PROFILE_VERSION:
                raise self.unusable("another version of leakcheck wrote it")
            entries = [({**entry}, entry["found"]) for entry in document["entries"]]
            for question, _ in entries:
                del question["found"]
                question["path"] = PurePosixPath(question["path"]).as_posix()
        except (OSError, ValueError, LookupError, TypeError, RecursionError) as error:
            raise self.unusable("it is damaged") from error
        return entries

    def unusable(self, why: str) -> UnusableProfile:
        return UnusableProfile(f"{PROFILE_NAME} cannot be used: {why}; run `leakcheck profile`")

    def answer(self, question: Question, keys: Iterable[str] | None = None) -> Any:
        """The entry that agrees with the question, on `keys` if they are given."""
        wanted = self._relocated(question)
        for asked, found in self._entries:
            if all(asked.get(key) == wanted.get(key) for key in keys or wanted):
                return found
        return None

    def _relocated(self, question: Question) -> Question:
        """Where an absent file would be is a guess, so a file name that is unique will do."""
        paths = {asked["path"] for asked, _ in self._entries}
        found = dict(question)
        for key in {"path", "test_path"} & question.keys():
            name = PurePosixPath(question[key]).name
            namesakes = [path for path in paths if PurePosixPath(path).name == name]
            if question[key] not in paths and len(namesakes) == 1:
                found[key] = namesakes[0]
        return found


class UnusableProfile(InputError):
    pass


def document(entries: Iterable[tuple[Question, Any]]) -> str:
    ordered = sorted(entries, key=lambda entry: (entry[0]["path"], json.dumps(entry[0])))
    listed = [{**question, "found": found} for question, found in ordered]
    return json.dumps({"profile_version": PROFILE_VERSION, "entries": listed}, indent=1) + "\n"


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
