"""Splits that a script stores as folders of copied files, or as text files of names."""

from __future__ import annotations

from leakcheck.flow.operations import storage
from leakcheck.flow.operations.coercion import all_passes, tables_in
from leakcheck.flow.operations.listed_files import folder_around, naming_cell
from leakcheck.flow.operations.operators import joined_path
from leakcheck.flow.operations.row_filters import under_guards
from leakcheck.flow.operations.unknown_calls import unknown_call
from leakcheck.flow.running.handlers import method
from leakcheck.flow.running.run import Site
from leakcheck.flow.state.paths import operand
from leakcheck.flow.state.strings import HOLE
from leakcheck.flow.state.table import Table, stacked
from leakcheck.flow.state.values import MISSING, Unknown, Value, text_of

_LIST_ENDINGS = (".txt", ".list", ".lst")
_CONTENTS = "<files>"  # stands for all that a folder holds


def note_copy(file: Value, target: Value, site: Site) -> None:
    """A file that a row names is put in a folder, which then holds that row."""
    if (cell := naming_cell(file)) and (folder := folder_around(target).rstrip("/")):
        _add_rows(joined_path(folder, _CONTENTS), cell, site)


def copied_into(folder: Value, site: Site) -> Table | None:
    """The rows whose files the project's code has put in this folder."""
    text = text_of(folder).partition("*")[0].rstrip("/")
    if (
        not text
        or text.endswith(HOLE)
        or site.run.shared.files.matching(f"{text}/*", site.run.entry)
    ):
        return None
    return storage.saved_rows(joined_path(text, _CONTENTS), site)


@method("file", "write writelines")
def _write_names(site: Site) -> Value:
    """A text file that is written a cell at a time lists those rows."""
    lines = site.arg(0)
    table = naming_cell(lines) or next(iter(tables_in(lines)), None)
    is_list = storage.address_of(site.object, site).text.endswith(_LIST_ENDINGS)
    if not is_list or not table or not table.rows or table.predictions:
        return unknown_call(site)
    _add_rows(site.object, table, site)
    return Unknown()


def _add_rows(path: Value, cell: Table, site: Site) -> None:
    rows = all_passes(under_guards(cell, site).rows)
    names = Table.of(rows.sources[0], "list").but(rows=rows).with_steps(cell.steps)
    earlier = site.run.written.get(storage.address_of(path, site).text, MISSING)
    earlier = operand(earlier) if site.run.loops else MISSING
    storage.save(path, stacked([earlier, names]) if isinstance(earlier, Table) else names, site)
