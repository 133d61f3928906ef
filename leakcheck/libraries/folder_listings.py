"""Listings of folders. Each file that one finds is a row, whether or not the folder is here."""

from __future__ import annotations

import fnmatch
import posixpath
import re
from collections.abc import Callable
from dataclasses import replace

from leakcheck.core import gate
from leakcheck.facts.algebra import MAX_PARTS
from leakcheck.facts.rows import Globbed, Source, Unread
from leakcheck.flow.operations import storage, unknown_calls
from leakcheck.flow.operations.coercion import as_table
from leakcheck.flow.operations.listed_files import naming_cell, rows_named, spelling_of
from leakcheck.flow.operations.operators import joined_path
from leakcheck.flow.operations.row_filters import unknown_filter
from leakcheck.flow.running.handlers import function, method
from leakcheck.flow.running.run import Site
from leakcheck.flow.state import lineage
from leakcheck.flow.state.strings import HOLE, FilePath
from leakcheck.flow.state.values import Seq, Unknown, Value, key_of, pair, text_of, values_in_holes
from leakcheck.libraries.filled_folders import copied_into
from leakcheck.project.discovery import IMAGE_ENDINGS, TABLE_ENDINGS

_ITEM_ENDINGS = (*IMAGE_ENDINGS, ".wav", ".flac", ".mp3", ".txt")
_HOLES = re.compile(f"{HOLE}\\d*{HOLE}")


@function("glob", "glob iglob")
def _glob(site: Site) -> Value:
    pattern = text_of(site.arg(0, "pathname"))
    if site.kwargs.get("recursive") is not True:
        pattern = pattern.replace("**", "*")
    if not site.kwargs.keys() <= {"pathname", "recursive"}:
        return unknown_calls.row_wise(site)
    return _files(pattern, site, str)


@method("path row", "glob rglob iterdir")
def _glob_under(site: Site) -> Value:
    depth = ["**"] if site.name == "rglob" else []
    pattern = joined_path(site.receiver, *depth, site.arg(0, "pattern", default="*"))
    return _files(pattern, site, FilePath)


@method("Unknown", "glob rglob iterdir")
def _glob_under_unknown(site: Site) -> Value:
    is_option = site.receiver_as(Unknown).maker == "option"
    return _glob_under(site) if is_option else unknown_calls.unknown_call(site)


@function("os", "listdir")
def _listdir(site: Site) -> Value:
    return _files(joined_path(site.arg(0, "path", default="."), "*"), site, posixpath.basename)


@function("os", "scandir")
def _scandir(site: Site) -> Value:
    return _listing(joined_path(site.arg(0, "path", default="."), "*"), site)


@function("os", "walk")
def _walk(site: Site) -> Value:
    """One folder stands for all, and holds all of their files."""
    listing = _listing(joined_path(site.arg(0, "top"), "**", "*"), site)
    if not listing.source:
        return listing
    names = as_table(listing, site, "list")
    return Seq([pair(names.holding(lineage.fresh(), "row"), Unknown(), names)], open=True)


def _files(pattern: str, site: Site, spelt: Callable[[str], str]) -> Value:
    """The files that match, if most are tables, and few enough to be stacked."""
    paths = site.run.shared.files.matching(pattern, site.run.entry)
    folder, name = posixpath.split(pattern)
    if not paths and "*" not in folder:
        paths = [
            f"{folder}/{each}" for each in fnmatch.filter(storage.saved_in(folder, site), name)
        ]
    tables = sum(path.lower().endswith(TABLE_ENDINGS) for path in paths)
    if 0 < len(paths) <= min(2 * tables, MAX_PARTS):
        return Seq(map(spelt, paths))
    return _listing(pattern, site)


def _listing(pattern: str, site: Site) -> Unknown:
    listing = Unknown()
    listing.maker, listing.place = site.name, site.place
    key = Globbed(str(pattern), posixpath.normpath(_HOLES.sub(_any_name, pattern)))
    source = Source(key, gate.as_call(site.name), site.place, reader=site.name)
    shared, wide = site.run.shared, _HOLES.sub("*", pattern)
    if not (wide.startswith("*") and HOLE in pattern):
        # The project's pictures, sounds or texts. A part that is not known matches all.
        collection = storage.as_collection(source, [wide], site)
        paths = shared.files.matching(wide, site.run.entry)
        items = sum(path.lower().endswith(_ITEM_ENDINGS) for path in paths)
        if 2 * items > len(paths) or any(map(shared.profiled, collection.paths)):
            listing.source = collection
            return listing
        if paths and shared.files.matching(f"{wide}/*", site.run.entry):
            return listing  # of folders, whose own listings will find those
    listing.source = replace(source, unread=Unread.RUN_TIME if HOLE in pattern else Unread.FORMAT)
    copies = copied_into(pattern, site)
    listing.rows = copies.rows if copies else rows_named(pattern, listing.source)
    return listing


def _any_name(hole: re.Match[str]) -> str:
    """Two options name two folders. Whatever else is not known may be any folder."""
    is_option = all(getattr(v, "maker", "") == "option" for v in values_in_holes(hole[0]))
    return hole[0] if is_option else "*"


@method("row", "startswith endswith is_file is_dir exists")
@function("os", "isdir")
def test_of_path(site: Site) -> Value:
    """One test keeps the same files each time that the code runs it."""
    path = site.receiver if site.receiver is not None else site.arg(0)
    if not (cell := naming_cell(path)):
        return Unknown()
    made = cell.holding(lineage.combined(cell.every, site.place))
    key = (site.place, spelling_of(path, cell), *map(key_of, site.args if site.receiver else ()))
    return made.but(mask=(unknown_filter(key, site),))
