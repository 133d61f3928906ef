"""Paths, open files, and files of CSV, JSON or YAML."""

from __future__ import annotations

import posixpath

from leakcheck.flow.operations import storage
from leakcheck.flow.operations.coercion import tables_in
from leakcheck.flow.operations.listed_files import spelt
from leakcheck.flow.operations.operators import joined_path
from leakcheck.flow.running.handlers import attribute, function, method
from leakcheck.flow.running.run import Site
from leakcheck.flow.state.drafts import FileDraft
from leakcheck.flow.state.strings import HOLE, FilePath, Loose
from leakcheck.flow.state.table import Table
from leakcheck.flow.state.values import (
    LibraryObject,
    Seq,
    Unknown,
    Value,
    blend,
    is_certain,
    pair,
    text_of,
)

function("os", "getcwd")(lambda site: ".")
function("pathlib", "cwd")(lambda site: FilePath("."))


@function("os", "join")
def _join(site: Site) -> Value:
    if rows := [table for value in site.args for table in tables_in(value)]:
        return spelt(rows[-1], site, *site.args)
    path = joined_path(*site.args)
    return path if all(map(is_certain, site.args)) else Loose(path)


@function("pathlib", "Path PurePath PosixPath")
def _path(site: Site) -> Value:
    if len(site.args) == 1 and isinstance(site.args[0], Unknown) and site.args[0].maker == "option":
        return site.args[0]
    if any(map(tables_in, site.args)):
        return _join(site)
    return FilePath(joined_path(*site.args) or ".")


@method("path", "joinpath")
def _joinpath(site: Site) -> Value:
    return FilePath(joined_path(site.text, *site.args))


def _folder(path: Value) -> str:
    text = text_of(path)
    if "/" not in text.rpartition(HOLE)[2] and HOLE in text:
        return text_of(Unknown())
    return posixpath.dirname(text) if text not in (".", "") else ".."


function("os", "dirname")(lambda site: _folder(site.arg(0)))
attribute("path", "parent")(lambda site: FilePath(_folder(site.text) or "."))


@attribute("path", "parents")
def _parents(site: Site) -> Value:
    folders = [FilePath(_folder(site.text))]
    for _ in range(5):
        folders.append(FilePath(_folder(folders[-1])))
    return Seq(folders)


@method("path", "with_name")
def _with_name(site: Site) -> Value:
    return FilePath(joined_path(_folder(site.text), site.arg(0)))


@function("os", "splitext")
def _splitext(site: Site) -> Value:
    path = site.arg(0)
    if isinstance(path, Table):
        return pair(path, Unknown())
    return (
        pair(*posixpath.splitext(path)) if is_certain(path) and isinstance(path, str) else Unknown()
    )


@attribute("path", "suffix")
def _suffix(site: Site) -> Value:
    return posixpath.splitext(site.text)[1] if is_certain(site.text) else Unknown()


@function("os", "getenv environ.get")
def _environment(site: Site) -> Value:
    default = site.arg(1, "default")
    return site.run.variable(text_of(site.arg(0, "key")), default)


@function("builtins", "open")
def _open(site: Site) -> Value:
    return LibraryObject("file", site.name, [site.arg(0, "file", "filename")], site.kwargs)


@function("io", "StringIO BytesIO")
def _buffer(site: Site) -> Value:
    """A file that has been read stands for its text."""
    given = site.arg(0)
    return given if isinstance(given, LibraryObject) else Unknown()


@method("path", "open read_text read_bytes")
def _open_path(site: Site) -> Value:
    file = LibraryObject("file", site.name, [site.text])
    return site.send(file, "read") if site.name == "read_text" else file


@method("archive", "extractall")
def _extract(site: Site) -> None:
    """A job's archive holds what the job has saved beside it."""
    run, target = site.run, site.arg(0, "path", default=".")
    folder = _folder(storage.address_of(site.object.args[0], site).text)
    names = storage.saved_in(folder, site) if run.process.mounts else ()
    files = {posixpath.normpath(joined_path(target, name)): f"{folder}/{name}" for name in names}
    run.process = run.process._replace(mounts={**run.process.mounts, **files})


function("tarfile", "open")(lambda site: LibraryObject("archive", site.name, [site.arg(0, "name")]))


@method("file", "readlines splitlines split __iter__")
def _lines(site: Site) -> Table:
    return storage.lines_of(site.object, site)


@method("file", "readline")
def _line(site: Site) -> Value:
    """In a loop, it reads each line in turn."""
    return _lines(site).but(kind="row") if site.run.repeating() else Unknown()


@function("csv", "DictReader")
def _dict_reader(site: Site) -> Value:
    opened = getattr(site.arg(0), "kwargs", {})
    given = {
        "sep": site.kwargs.get("delimiter"),
        "encoding": opened.get("encoding"),
        "encoding_errors": opened.get("errors"),
    }
    options = {name: value for name, value in given.items() if isinstance(value, str)}
    return storage.read_table(site.arg(0), site, options, "list")


@function("csv", "reader")
def _reader(site: Site) -> Value:
    return storage.lines_of(site.arg(0), site)


@method("array", "tofile")
def _write_raw(site: Site) -> None:
    storage.save(site.arg(0, "fid"), site.table, site)


@function("numpy", "memmap fromfile")
def _raw_array(site: Site) -> Value:
    """An array that is mapped for writing starts empty."""
    if site.short_name == "memmap" and site.arg(2, "mode") == "w+":
        return Unknown()
    return storage.load(site.arg(0, "filename", "file"), site)


@function("h5py", "File")
def _hdf5(site: Site) -> Value:
    is_read = site.arg(1, "mode", default="r") in ("r", "r+")
    return storage.load(site.arg(0, "name"), site) if is_read else Unknown()


function("ruamel", "YAML")(lambda site: LibraryObject("yaml_reader", site.name))


@method("yaml_reader", "load")
def _load_document(site: Site) -> Value:
    return storage.load(site.arg(0, "stream"), site, is_document=True)


@function("json", "dump")
@function("yaml", "dump safe_dump")
def _dump_document(site: Site) -> None:
    value, target = site.arg(0, "obj", "data"), site.arg(1, "fp", "stream")
    if not isinstance(target, LibraryObject):
        return
    located = storage.save(target, value, site).located
    if located and (scores := blend(value).scores):
        models = {scored.prediction.model for scored in scores}
        model = models.pop() if len(models) == 1 else None
        site.run.drafts.metric_files.append(FileDraft(site.place, located.path, model=model))
