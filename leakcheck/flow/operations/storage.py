"""Files that the code reads and writes. What one script saves, another can load."""

from __future__ import annotations

import glob
import posixpath
from collections.abc import Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from leakcheck.core import gate
from leakcheck.facts.algebra import MAX_PARTS
from leakcheck.facts.rows import Resample, Side, Source, Span, Unread
from leakcheck.flow.operations import learning, recording, source_names
from leakcheck.flow.operations.coercion import copied, map_tables
from leakcheck.flow.operations.listed_files import rows_named
from leakcheck.flow.running.addresses import Address
from leakcheck.flow.running.run import Run, Site
from leakcheck.flow.running.saved_files import Saved
from leakcheck.flow.state import lineage
from leakcheck.flow.state.budget import joined
from leakcheck.flow.state.conditions import Either, ends
from leakcheck.flow.state.drafts import Chosen, UnknownStep, unknown_step
from leakcheck.flow.state.paths import settled
from leakcheck.flow.state.plain_data import lifted
from leakcheck.flow.state.strings import HOLE
from leakcheck.flow.state.table import Columns, Table, stacked
from leakcheck.flow.state.values import (
    MISSING,
    Instance,
    LibraryObject,
    Map,
    Unknown,
    Value,
    blend,
    text_of,
    values_in_holes,
)

_RECORDS = (".json", ".jsonl", ".ndjson")
_UNTOLD = "<a table that is fitted or resampled, and saved at a path that is not known>"


def _path_of(file: Value) -> Value:
    return file.args[0] if isinstance(file, LibraryObject) and file.kind == "file" else file


def _unmounted(text: str, site: Site) -> str:
    mounts = site.run.process.mounts
    path = posixpath.normpath(text) if mounts else text
    for point in sorted(mounts, key=len, reverse=True):
        if f"{path}/".startswith(f"{point}/"):
            return mounts[point] + path[len(point) :]
    return text


def saved_in(folder: Value, site: Site) -> list[str]:
    """The names of the files that the project's code saves in a folder."""
    address, shared = address_of(folder, site)._replace(is_folder=True), site.run.shared
    if not address.tail:
        return []
    shared.storage.loaded[site.run.entry].append(address)
    return sorted({each.address.tail[-1] for each in shared.writers(address)})


def address_of(path: Value, site: Site, writing: bool = False, table: bool = False) -> Address:
    path = _path_of(path)
    text = _unmounted(text_of(path), site)
    parts = text.rpartition(HOLE)[2].replace("\\", "/").split("/")
    tail = tuple(part for part in parts[HOLE in text :] if part not in ("", ".", ".."))
    files, entry = site.run.shared.files, site.run.entry
    written = text if HOLE not in text else "/" + "/".join(tail) if tail and not writing else ""
    located = files.locate(str(written), entry, writing=writing) if written else None
    piped = table and getattr(path, "maker", "") == "option"
    return Address(text, located, tail, site.run.project, piped)


def save(path: Value, value: Value, site: Site) -> Address:
    run = site.run
    is_data = isinstance(value, Table) and not any(column.predictions for column in value.every)
    address = address_of(path, site, writing=True, table=is_data)
    members = list(value.items.values()) if isinstance(value, Map) else [value]
    run.saved += (model for member in members if (model := learning.model_of(member)))
    run.written[address.text] = value = _as_saved(value, learning.active_choices(run))
    if HOLE in address.text and not address.tail and address.text[0] != HOLE:
        if is_data and isinstance(value, Table) and not _only_raw(value):
            reason = "the name of the file that is saved here is not known; write it out"
            pattern = "*".join(map(glob.escape, address.text.split(HOLE)[::2]))
            run.shared.storage.unnamed[pattern] = unknown_step(site.place, reason)
            run.shared.footprint.patterns.add(pattern)
    if HOLE in address.text and is_data and isinstance(value, Table) and _can_leak(value):
        reason = "another script may read the table that is saved here; write out both paths"
        hand_over(_UNTOLD, unknown_step(site.place, reason), site)
    via = frozenset(place.path for place in (*run.via, site.place)) - {run.entry}
    run.shared.save(Saved(address, run.entry, isinstance(value, Table), via))
    for part in value.items.values() if isinstance(value, Map) else [value]:
        if isinstance(part, LibraryObject) and part.model and part.model.family == "network":
            also = weights_path(part.model.estimator.name, bool(part.choices))
            run.written[also] = Map({"weights": part})
            run.shared.save(Saved(address_of(also, site, True), run.entry, False, via))
    return address


def _can_leak(table: Table) -> bool:
    return any(step.learns for step in table.steps) or any(table.rows.events(Resample))


def weights_path(network: str, is_chosen: bool) -> str:
    """Stands for any file with this class's best weights, or with those that nothing chose."""
    return f"<{'best' if is_chosen else 'last'} weights of {network}>"


def _as_saved(value: Value, choices: tuple[Chosen, ...]) -> Value:
    """A copy, in which each model owes something to the scores that had it saved."""
    if isinstance(value, Instance) and value.core.kind == "network":
        value = value.core
    if isinstance(value, Map) and choices and any(map(learning.model_of, value.items.values())):
        return Map({key: _as_saved(item, choices) for key, item in value.items.items()}, value.open)
    if not isinstance(value, LibraryObject):
        return copied(value)
    value = value.copy()
    value.choices = joined(value.choices, choices)
    return value


def hand_over(path: str, mark: UnknownStep, site: Site) -> None:
    """Another program is given this path, so whatever is read from it later is marked."""
    address = address_of(path, site, writing=True)
    site.run.shared.save(Saved(address, site.run.entry, True, frozenset(), mark))


def _outside_changes(address: Address, site: Site) -> tuple[UnknownStep, ...]:
    """The mark of a program or a save that may have made the file, or changed it."""
    run = site.run
    writers = run.shared.writers(address)
    marks = [] if address.piped else [*_rival_writers(writers, site)]
    marks += (saved.mark for saved in writers if saved.mark)
    if address.text in run.written or not (address.located and address.located.exists):
        marks += blend(run.singletons.get("program")).marks
    if HOLE in address.text and not address.tail and len(writers) != 1:
        untold = address_of(_UNTOLD, site)
        run.shared.storage.loaded[run.entry].append(untold)
        marks += (s.mark for s in run.shared.writers(untold) if s.mark and s.entry != run.entry)
    if not writers and not (address.located and address.located.exists):
        unnamed = run.shared.storage.unnamed.items()
        marks += (mark for pattern, mark in unnamed if fnmatchcase(address.text, pattern))
    return tuple(marks[-1:])


def _is_for_other_data(saved: Value, run: Run) -> bool:
    """Whether options that this run lacks chose the data on which another run trained it."""
    if type(saved) is not Either:
        return False
    held = (i for e in ends(saved) for i in (e.items.values() if isinstance(e, Map) else [e]))
    models = [model for item in held if (model := getattr(item, "model", None))]
    if not any(model.entry != run.entry or model.order < run.started for model in models):
        return False
    varies = len({frozenset(model.rows.sources) for model in models}) > 1
    return varies and run.options.isdisjoint(atom.subject for atom in saved.atoms)


def _lie_apart(saves: Sequence[Saved]) -> bool:
    """Whether these are namesakes in different folders."""
    return len({saved.address.tail[-2] for saved in saves if saved.address.tail[1:]}) > 1


def _by_others(writers: Sequence[Saved], reader: Path) -> list[Saved]:
    """The saves of other scripts. If the reader's own folder has some, the rest are namesakes."""
    others = [saved for saved in writers if saved.entry != reader and not saved.mark]
    # A script that runs another's code writes the same file as that one does.
    others = [saved for saved in others if saved.via.isdisjoint(each.entry for each in others)]
    nearby = ([s for s in others if s.entry.is_relative_to(folder)] for folder in reader.parents)
    return next(filter(None, nearby), []) if others[1:] else others


def _rival_writers(writers: Sequence[Saved], site: Site) -> tuple[UnknownStep, ...]:
    """A mark, if the table may be any of several scripts', and one has fitted a step to it."""
    entry, contents = site.run.entry, site.run.shared.storage.contents
    others = _by_others(writers, entry)
    if len({saved.entry for saved in others}) < 2 or any(s.entry == entry for s in writers):
        return ()
    held = (e for s in others for e in ends(contents[s.entry].get(s.address.text)))
    if not any(step.learns for each in held if isinstance(each, Table) for step in each.steps):
        return ()
    reason = "several scripts write the file that is read here; give each its own name"
    return (unknown_step(site.place, reason),)


def _restored(address: Address, site: Site) -> Value:
    run, storage = site.run, site.run.shared.storage
    writers = [saved for saved in run.shared.writers(address) if not saved.mark]
    own = [saved for saved in writers if saved.address.text in run.written]
    own = [saved for saved in own if saved.entry == run.entry]
    others = _by_others(writers, run.entry)
    if address.piped or not own:
        storage.loaded[run.entry].append(address)
    if HOLE in address.text and _lie_apart(own or others):
        return MISSING
    if own and not address.piped:
        value = run.written[own[-1].address.text]
    # With several authors, there is no telling whose file is read. A table whose path only the
    # command line gives is known if the project writes just one such.
    elif len({saved.entry for saved in others}) == 1 and not (address.piped and writers[1:]):
        value = storage.contents[others[-1].entry].get(others[-1].address.text, MISSING)
    else:
        return MISSING
    if _is_for_other_data(value, run):
        return MISSING
    value = settled(value)
    if isinstance(value, LibraryObject):
        value = value.copy()
        if value.model:
            learning.steer(run, value.model, value.choices)
        return value
    return map_tables(value, Table.copy)


def _source(given: Value, address: Address, site: Site, options: Mapping[str, Any]) -> Source:
    located = address.located
    written = str(address.text) if HOLE not in address.text else "/".join(address.tail)
    part = tuple(repr(options.get(key)) for key in ("sheet_name", "skiprows", "skipfooter", "key"))
    is_located = located and (located.exists or HOLE not in address.text)
    whole = (str(located.path) if located and is_located else address.text, part)
    is_head = options.get("nrows") is not None
    key = (*whole, repr(options["nrows"])) if is_head else whole
    path, guessed = (located.path, located.guessed) if located else (None, False)
    if HOLE in address.text and not (located and located.exists):
        path = None
    unread = None if path else _why_unread(address.text)
    source = Source(key, gate.as_call(site.name), site.place, path, site.name, options, guessed)
    in_loop = HOLE in address.text and site.run.repeating() is not None
    source = replace(
        source, unread=unread, written=written, in_loop=in_loop, whole=whole if is_head else None
    )
    return source_names.named(source, _path_of(given), located, site)


def _why_unread(text: str) -> Unread:
    if "://" in text:
        return Unread.REMOTE
    return Unread.RUN_TIME if HOLE in text else Unread.OUTSIDE


def load(path: Value, site: Site, is_document: bool = False) -> Value:
    """A file that may hold anything: a pickle, an archive of arrays, or settings."""
    address = address_of(path, site)
    marks = _outside_changes(address, site)
    if (value := _restored(address, site)) is not MISSING:
        return map_tables(value, lambda table: table.with_steps(marks)) if marks else value
    located = address.located
    if is_document and located and located.exists:
        document = site.run.shared.files.document(located.path)
        if isinstance(document, dict):
            return lifted(document, document=source_of(path, site))
    unknown = Unknown()
    unknown.maker, unknown.place, unknown.steps = site.name, site.place, marks
    unknown.source = source_of(path, site)
    unknown.choices = blend(*values_in_holes(address.text)).choices  # as of the best epoch
    unknown.rows = rows_named(_path_of(path), unknown.source)
    return unknown


def lines_of(file: Value, site: Site) -> Table:
    return saved_rows(file, site) or _all_of(source_of(file, site), file, "list")


def saved_value(path: Value, site: Site) -> Value:
    return _restored(address_of(path, site), site)


def saved_rows(path: Value, site: Site) -> Table | None:
    """The table that the code saves there. A file that is present speaks for itself."""
    located = address_of(path, site).located
    found = None if located and located.exists else saved_value(path, site)
    return found if isinstance(found, Table) else None


def _all_of(source: Source, path: Value, kind: str) -> Table:
    table = Table.of(source, kind)
    if not source.path:
        table.rows = rows_named(_path_of(path), source) or table.rows
    return table


def source_of(path: Value, site: Site) -> Source:
    """A file whose rows the code parses itself, so that the data checks cannot read them."""
    source = _source(path, address_of(path, site), site, {})
    records = source.paths if source.path and source.path.suffix in _RECORDS else None
    return replace(source, path=None, unread=Unread.FORMAT, collection=records)


def as_collection(source: Source, places: Sequence[Value], site: Site) -> Source:
    """The source, whose texts or pictures are in these folders or files, or match the patterns."""
    paths = []
    for address in (address_of(place, site) for place in places):
        located = address.located
        if not located or (HOLE in address.text and not located.exists):
            return replace(source, collection=(), unread=_why_unread(address.text))
        paths.append(located.path)
    written = text_of(places[0]) if len(places) == 1 else ""
    return replace(source, collection=tuple(paths), written="" if HOLE in written else str(written))


def read_table(
    path: Value, site: Site, options: Mapping[str, Any] | None = None, kind: str = "frame"
) -> Table:
    """`options` go by the names that pandas gives them."""
    table = _table_at(path, site, options or {}, kind)
    marks = _outside_changes(address_of(path, site, table=True), site)
    return table.with_steps(marks) if marks else table


def _table_at(path: Value, site: Site, options: Mapping[str, Any], kind: str) -> Table:
    address = address_of(path, site, table=True)
    value = _restored(address, site)
    located = address.located
    exists = located is not None and located.exists
    if "*" in address.text and not exists:  # Polars and Spark take patterns
        paths = site.run.shared.files.matching(address.text, site.run.entry)
        if 0 < len(paths) <= MAX_PARTS and not any("*" in each for each in paths):
            return stacked([read_table(each, site, options, kind) for each in paths])
    if value is MISSING and not exists and not posixpath.splitext(address.text)[1]:
        parts = saved_in(path, site)  # the parts of one table
        if 0 < len(parts) <= MAX_PARTS:
            return stacked([read_table(f"{text_of(path)}/{n}", site, options, kind) for n in parts])
    header = site.run.shared.headers(located.path, options) if located else None
    if isinstance(value, Table) and not _only_raw(value):
        table = value.but(kind=kind, dialect="")
        if not table.rows:
            table.rows = Table.of(_source(path, address, site, options)).rows
        if header and exists and table.rest:
            table = table.keeping(name for name, _ in header)
        if value.recipe and not options.keys() - {"parse_dates", "low_memory"}:
            table.recipe = value.recipe
    else:
        source = _source(path, address, site, options)
        site.run.drafts.sources.append(source)
        table = _all_of(source, path, kind)
        if header:
            columns: Columns = {name: lineage.source_column(name, type_) for name, type_ in header}
            if options.get("header", 0) is None and not options.get("names"):
                columns = {int(n) if n.isdecimal() else n: columns[n] for n, _ in header}
            return recording.read(Table(table.rows, columns, kind), source, site)
        if shown := site.run.shown_tables.get(table.rows):
            if shown.rows.sources[0].options == options:
                return shown.but()
        if isinstance(names := options.get("names"), list):
            table = table.keeping(name for name in names if isinstance(name, str))
    return _as_asked(table, options)


def _only_raw(table: Table) -> bool:
    """Whether a written table is just generated or fetched rows: then the file is the source."""
    if any(source.path for source in table.rows.sources) or any(s.learns for s in table.steps):
        return False
    if any(any(table.rows.events(kind)) for kind in (Side, Span, Resample)):
        return False
    generated = all(
        source.reader.partition(".")[0] in ("", "numpy") for source in table.rows.sources
    )
    return generated or not any(column.made_at for column in table.every)


def _as_asked(table: Table, options: Mapping[str, Any]) -> Table:
    wanted, index = options.get("usecols"), options.get("index_col")
    if isinstance(wanted, list) and all(isinstance(name, str) for name in wanted):
        table = table.keeping(wanted).but(ordered=False)
    return table.without([index]) if isinstance(index, str) else table
