"""The one door to the tables. An answer comes from the cache, the table, or the profile file."""

from __future__ import annotations

import hashlib
import json
import os
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from leakcheck.core import gate
from leakcheck.core.errors import InputError
from leakcheck.core.places import Place, Skipped
from leakcheck.core.slow_reads import SlowRead
from leakcheck.core.store_paths import is_stored, relative_name
from leakcheck.data import profile_file
from leakcheck.data.assembly.join_records import JoinQuestion, JoinVerdicts
from leakcheck.data.cache import Cache
from leakcheck.data.profile_file import (
    PROFILE_NAME,
    ProfileFile,
    Provenance,
    Question,
    UnusableProfile,
)
from leakcheck.data.read import read_options as read_options
from leakcheck.data.read.table_files import data_files, stamp
from leakcheck.data.scan.scan_records import Comparison, Copies, Profile
from leakcheck.data.views import (
    AbsentTable,
    Pairing,
    Sample,
    Schema,
    Subject,
    TableError,
    TableRef,
    View,
)
from leakcheck.facts.rows import Source
from leakcheck.project.bounds import is_under

if TYPE_CHECKING:
    from leakcheck.data.assembly.assembling import AssembledTable
    from leakcheck.data.overlap.overlap_records import Corpus
    from leakcheck.data.overlap.tallies import CopyTally
    from leakcheck.data.scan.analysis import Analyst

_TALLY = "copies"


class _Answer(Protocol):
    def to_json(self) -> dict[str, Any]: ...


A = TypeVar("A", bound=_Answer)


class _Outdated(AbsentTable):
    """The profile is of another version of the table."""


class TableStore:
    """Its methods raise `TableError`, except `header`."""

    def __init__(
        self,
        root: Path,
        may_read: Callable[[Path], bool] = lambda path: True,
        *,
        cache: bool = True,
        progress: Callable[[str, int, int], None] | None = None,
    ) -> None:
        self._progress = progress
        self._root = root
        self._may_read = may_read
        self.cache = Cache(root) if cache else None
        self._frames: dict[Path, Any] = {}
        self._answers: dict[str, tuple[Question, list[TableRef], Any]] = {}
        self._reads: dict[Path, set[tuple[str, Path]]] = {}  # the path as written, and where
        self._versions: dict[Path, str | None] = {}
        self._asked: dict[tuple[object, ...], Question] = {}
        self._failures: dict[str, TableError] = {}
        self._skipped: dict[str, Skipped] = {}
        self.absent: set[Path] = set()  # tables known only from the profile file

    @property
    def skipped(self) -> list[Skipped]:
        """What is wrong with the profile file."""
        return list(self._skipped.values())

    def attach(self, name: str, frame: Any) -> Path:
        """Give a pandas DataFrame or an Arrow table a path. Nothing about it is cached."""
        self._frames[self._root / name] = frame
        return self._root / name

    def note_read(self, source: Source) -> None:
        """How the code names a table tells it from its namesakes, once the data is absent."""
        for path in source.paths if source.path or source.written else ():
            self.note_name(path, source.written, source.place.path)

    def note_name(self, path: Path, written: str, file: Path) -> None:
        self._reads.setdefault(path, set()).add((written, file))

    def stand_in(self, written: str) -> Path | None:
        """The table that a path out of the project led to, when the profile was written."""
        tables, alias = self._profile_file.tables, gate.sealed(_digest(written))
        names = [name for name, known in tables.items() if alias in known.aliases]
        return self._root / names[0] if len(names) == 1 else None

    def header(
        self, path: Path, options: Mapping[str, Any]
    ) -> Sequence[tuple[str, str | None]] | None:
        """A `flow.inputs.Headers`."""
        if not read_options.known(options):
            return None
        try:
            schema = self.schema(TableRef(path, options))
        except TableError:  # reported if a model learns from the table
            return None
        return [
            (name, schema.dtypes[name]) for name in read_options.visible_columns(schema, options)
        ]

    def profiled(self, path: Path) -> Path | None:
        """A `flow.inputs.Profiled`."""
        name = self._saved_name(path)
        is_known = name in self._profile_file.names and not name.startswith("../")
        return self._root / name if is_known else None

    def schema(self, table: TableRef) -> Schema:
        # It is asked for each score of each model, and its question is slow to put.
        readers = (len(self._reads.get(path, ())) for path in table.files)
        if (key := (table.path, table.assembly, repr(table[1:3]), *readers)) not in self._asked:
            self._asked[key] = self._question("schema", table)
        return self._answer(
            self._asked[key], [table], Schema.from_json, lambda: self._analyst.schema(table)
        )

    def profile(self, view: View, subject: Subject) -> Profile:
        question = self._question("profile", view.table, **_rows(view), **_subject(subject))
        try:
            found = self._answer(
                question,
                [view.table],
                Profile.from_json,
                lambda: self._analyst.profile(view, subject),
            )
        except _Outdated:
            raise
        except AbsentTable:
            return self._nearest_profile(question, view.table)
        if {*self.absent, *self._frames}.isdisjoint(view.table.files):
            saved = self._saved(question, [view.table], Profile.from_json)
            if saved and (change := profile_file.contradiction(saved, found)):
                self._report_stale(question, change)
        return found

    def duplicates(self, view: View, subject: Subject) -> Copies:
        return self._answer(
            self._question("duplicates", view.table, **_rows(view), **_label(subject)),
            [view.table],
            Copies.from_json,
            lambda: self._analyst.duplicates(view, subject),
        )

    def compare(self, pairing: Pairing, subject: Subject, entities: Sequence[str]) -> Comparison:
        test = self._question("", pairing.test.table, **_rows(pairing.test))
        details = {f"test_{key}": value for key, value in test.items() if key != "kind"}
        details |= {"stretches": pairing.stretches, "entities": entities, "time": subject.time}
        details |= _rows(pairing.train) | _label(subject)
        return self._answer(
            self._question("comparison", pairing.train.table, **details),
            [pairing.train.table, pairing.test.table],
            Comparison.from_json,
            lambda: self._analyst.compare(pairing, subject, entities),
        )

    def tally(
        self, sides: Sequence[Corpus], progress: Callable[[str, int, int], None]
    ) -> CopyTally:
        """The copies of texts or pictures between two sides, or within one."""
        from leakcheck.data.overlap.copy_finder import CopyFinder
        from leakcheck.data.overlap.tallies import CopyTally, take_tally

        tables = [TableRef(s.paths[0], s.options, s.paths if s.paths[1:] else ()) for s in sides]
        question: Question = {"kind": _TALLY, "test_path": None}
        for prefix, side, table in zip(("", "test_"), sides, tables, strict=False):
            rows = {"where": side.view and side.view.conditions, "unique_by": side.unique_by}
            asked = self._question(_TALLY, table, **rows, inputs=side.inputs, media=side.media)
            asked["needs_answers"] = side.needs_answers
            question |= {prefix + key: detail for key, detail in asked.items() if key != "kind"}
        finder = CopyFinder(self.cache, self._may_read, progress)
        compute = partial(take_tally, finder, sides, self._root)
        found = self._answer(question, tables, CopyTally.from_json, compute)
        saved = self._saved(question, tables, CopyTally.from_json)
        if saved and bool(saved.copied) != bool(found.copied):
            self._report_stale(question, "its copies have changed")
        return found

    def files(self, path: Path) -> list[Path]:
        """Those of a table that may be read. Raises `TableError`."""
        return data_files(path, self._may_read)

    def sample(self, table: TableRef, rows: int) -> Sample:
        """All of a table that has at most `rows`, or else a seeded, uniform sample."""
        self._stamps([table])
        return self._analyst.sample(table, rows)

    def joins(self, table: TableRef, question: JoinQuestion) -> JoinVerdicts:
        return self._answer(
            self._question("joins", table, **question._asdict()),
            [table],
            JoinVerdicts.from_json,
            lambda: self._analyst.joins(table, question),
        )

    def assembled(self, table: TableRef) -> AssembledTable:
        """For a table that has an `assembly`."""
        self._stamps([table])
        return self._analyst.assembled(table)

    def profile_document(self) -> str:
        """The profile file's text: every answer so far about a table that a label was found in."""
        entries = [(question, found.to_json()) for question, _, found in self._answers.values()]
        if not any(question["kind"] in ("profile", _TALLY) for question, _ in entries):
            raise InputError(
                "there is no table to profile: no model's table was found; "
                "name a table and its --target, or the folder of the data with --data-dir"
            )
        paths = (path for _, asked, _ in self._answers.values() for t in asked for path in t.files)
        tables = {self._shown_name(path): self._provenance(path) for path in dict.fromkeys(paths)}
        return profile_file.document(entries, tables)

    def _provenance(self, path: Path) -> Provenance:
        reads = self._reads.get(path, set())
        places = {
            self._name(Path(os.path.normpath(folder / written.replace("\\", "/"))))
            for written, file in reads
            for folder in file.parents
            if is_under(folder, self._root) and ":" not in written
        }
        aliases = {name for name in (*places, self._name(path)) if not name.startswith("../")}
        aliases.discard(self._shown_name(path))
        aliases.update(_digest(written) for written, _ in reads)
        if path in self.absent:  # nothing new is known of it
            version = self._profile_file.tables.get(self._saved_name(path), Provenance()).version
        else:
            version = self._version(path)
        return Provenance(version, tuple(sorted(aliases)), self._readers(path))

    @cached_property
    def _analyst(self) -> Analyst:
        from leakcheck.data.scan.analysis import Analyst

        return Analyst(self._may_read, self._frames, self._progress)

    @cached_property
    def _profile_file(self) -> ProfileFile:
        path = self._root / PROFILE_NAME
        try:
            return ProfileFile(path, path.is_file() and self._may_read(path))
        except UnusableProfile as error:
            self._skipped[""] = Skipped("data", Place(path), str(error))
            return ProfileFile(path, exists=False)

    def _name(self, path: Path) -> str:
        if is_under(path, self._root):
            return "/".join(path.parts[len(self._root.parts) :])
        # A folder outside is this machine's own affair, but namesakes must be told apart.
        return f"../{_digest(f'{relative_name(path.parent, self._root)}')}/{path.name}"

    def _readers(self, path: Path) -> tuple[str, ...]:
        return tuple(sorted({self._name(file) for _, file in self._reads.get(path, ())}))

    def _saved_name(self, path: Path) -> str:
        return self._profile_file.name_of(self._name(path), self._readers(path))

    def _shown_name(self, path: Path) -> str:
        """Where the code looks for an absent table was worked out, and may hold a secret."""
        is_there = os.path.lexists(path) or is_stored(path)
        return self._name(path) if is_there else self._saved_name(path)

    def _version(self, path: Path) -> str | None:
        from leakcheck.data.data_versions import version_of

        if path not in self._versions:
            self._versions[path] = version_of(path, self._may_read)
        return self._versions[path]

    def _question(self, kind: str, table: TableRef, **details: Any) -> Question:
        options = read_options.parsing_options(table.options)
        question = {"kind": kind, **_names(table, self._shown_name), "options": options, **details}
        question |= {"recipe": table.assembly} if table.assembly else {}
        plain: Question = json.loads(json.dumps(question, default=repr))
        return plain

    def _answer(
        self,
        question: Question,
        tables: list[TableRef],
        decode: Callable[[Any], A],
        compute: Callable[[], A],
    ) -> A:
        key = json.dumps([question, [str(path) for table in tables for path in table.files]])
        if key in self._failures:
            raise self._failures[key]
        if key not in self._answers:
            try:
                answer = self._find(key, question, tables, decode, compute)
                self._answers[key] = question, tables, answer
            except TableError as error:
                self._failures[key] = error
                raise
        found: A = self._answers[key][2]
        return found

    def _find(
        self,
        key: str,
        question: Question,
        tables: list[TableRef],
        decode: Callable[[Any], A],
        compute: Callable[[], A],
    ) -> A:
        try:
            if question["kind"] == _TALLY:  # the finder has stamps of its own, for every file
                tops = [path for table in tables for path in table.files if os.path.exists(path)]
                return SlowRead(tables[0].path, key, stamp(tops), compute).answer()
            stamps = self._stamps(tables)
        except AbsentTable as absent:
            if (saved := self._saved(question, tables, decode)) is None:
                raise
            for path in (path for table in tables for path in table.files):
                self._vouch_for(path)
            self.absent.add(absent.path)
            return saved
        if not self.cache or any(table.path in self._frames for table in tables):
            return compute()
        if (cached := self.cache.get(key, stamps)) is not None:
            return decode(cached)
        is_header = question["kind"] == "schema"
        found = SlowRead(tables[0].path, key, stamps, compute, is_header).answer()
        if self._stamps(tables) == stamps:  # else a table changed while it was read
            self.cache.put(key, stamps, found.to_json())
        return found

    def _stamps(self, tables: list[TableRef]) -> list[object]:
        paths = (path for table in tables for path in table.files if path not in self._frames)
        return [stamp(data_files(path, self._may_read)) for path in paths]

    def _vouch_for(self, path: Path) -> None:
        """Raise if the profile is of another version of the table, and list it if it may be."""
        name, version = self._saved_name(path), self._version(path)
        known = self._profile_file.tables.get(name)
        saved = known.version if known else None
        if version and saved and version != saved:
            raise _Outdated(
                path,
                f"the data is absent, and its {version.rpartition(' ')[0]} hash has changed since "
                f"{PROFILE_NAME} was written; run `leakcheck profile`",
            )
        if version and not saved:
            self._report_stale({"path": name}, "it lacks the hash that would show a change")
        elif not known and len(self._name(path)) > len(name):
            self._report_stale({"path": name}, "only its name ties it to the code's table")

    def _saved(
        self,
        question: Question,
        tables: list[TableRef],
        decode: Callable[[Any], A],
        keys: Sequence[str] | None = None,
    ) -> A | None:
        for prefix, table in zip(("", "test_"), tables, strict=False):
            names = _names(table, self._saved_name)
            question = question | {prefix + key: name for key, name in names.items()}
        saved = self._profile_file.answer(question, keys)
        with suppress(LookupError, TypeError, ValueError, AttributeError):
            return None if saved is None else decode(saved)
        damaged = self._profile_file.unusable("it is damaged")
        self._skipped[""] = Skipped("data", Place(self._profile_file.path), str(damaged))
        return None

    def _nearest_profile(self, question: Question, table: TableRef) -> Profile:
        """The code has changed since the profile: its verdicts on the same label still hold."""
        same_label = ("kind", "path", "options", "label", "formula")
        changes = {
            (*same_label, "where", "distinct", "group", "time"): None,
            (*same_label, "where", "distinct"): "it was made with another `group` or `time`",
            same_label: "the code now filters its rows in another way",
        }
        for keys, change in changes.items():
            if saved := self._saved(question, [table], Profile.from_json, keys):
                if change:
                    self._report_stale(question, change)
                return saved._replace(classes={}) if keys == same_label else saved
        raise AbsentTable(
            table.paths[0],
            f"the data is absent, and {PROFILE_NAME} lacks this label; run `leakcheck profile`",
        )

    def _report_stale(self, question: Question, change: str) -> None:
        reason = f"the profile of {question['path']} is stale: {change}; run `leakcheck profile`"
        self._skipped.setdefault(
            question["path"], Skipped("data", Place(self._profile_file.path), reason)
        )


def _digest(path: str) -> str:
    """A path may hold a user's name. A URL's password and query are left out even of this."""
    bare = re.sub(r"(?<=//)[^/]*@|\?.*", "", path)
    return hashlib.blake2b(bare.encode(errors="surrogatepass"), digest_size=4).hexdigest()


def _names(table: TableRef, name: Callable[[Path], str]) -> dict[str, Any]:
    names = list(map(name, table.paths))
    return {"path": names[0], **({"members": names} if table.members else {})}


def _rows(view: View) -> dict[str, Any]:
    return {"where": view.conditions, "distinct": view.distinct}


def _label(subject: Subject) -> dict[str, Any]:
    return {"label": subject.name, "formula": subject.formula}


def _subject(subject: Subject) -> dict[str, Any]:
    return {**_label(subject), "task": subject.task, "group": subject.group, "time": subject.time}
