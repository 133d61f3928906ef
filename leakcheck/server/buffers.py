"""The editor's open scripts and notebooks, as files that a check can read."""

from __future__ import annotations

import io
import tokenize
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from lsprotocol import types
from pygls.uris import to_fs_path, uri_scheme
from pygls.workspace import TextDocument, Workspace

from leakcheck.core.edits import lines_of
from leakcheck.core.errors import InputError
from leakcheck.project.bounds import resolved
from leakcheck.project.code_reading import code_bytes, is_notebook
from leakcheck.project.discovery import CODE_ENDINGS, TOOL_FOLDERS
from leakcheck.project.git import repository_of
from leakcheck.project.notebooks import with_cells
from leakcheck.project.overlay import DISK

_JUPYTERLAB_COPIES = ".virtual_documents"  # it sends a notebook as one script, under this folder

# pygls also breaks lines at form feeds and U+2028, and would then apply edits at the wrong line.
TextDocument.lines = property(lambda self: lines_of(self.source))  # type: ignore[assignment]


class OpenText(NamedTuple):
    """A script, or a cell."""

    uri: str
    version: int | None
    text: str


class Buffer(NamedTuple):
    path: Path
    texts: tuple[OpenText | None, ...]  # None for a cell that is not Python

    def by_cell(self) -> Iterator[tuple[int | None, OpenText]]:
        for number, text in enumerate(self.texts, 1):
            if text:
                yield number if is_notebook(self.path) else None, text

    def contents(self) -> bytes:
        """What saving it would write."""
        sources = [each.text if each else None for each in self.texts]
        if is_notebook(self.path):
            with suppress(InputError):  # else it is new or damaged, and has no stored outputs
                return with_cells(sources, code_bytes(self.path, DISK))
            return with_cells(sources)
        text, encoding = (sources[0] or "").removeprefix("\ufeff"), "utf-8"
        with suppress(SyntaxError):  # the check reports a declared encoding that does not exist
            encoding, _ = tokenize.detect_encoding(
                io.BytesIO(text.encode(errors="replace")).readline
            )
        return text.encode(encoding, "replace")


def buffers_by_folder(workspace: Workspace) -> dict[Path, tuple[Buffer, ...]]:
    """By the folder from which one would run `leakcheck check` on them."""
    uris = [*(folder.uri for folder in workspace.folders.values()), workspace.root_uri or ""]
    folders = list(filter(None, map(path_of, uris)))
    found = defaultdict(list)
    for uri, texts, ending in _open_documents(workspace):
        if uri_scheme(uri) == "untitled" and folders:
            path: Path | None = folders[0] / Path(uri.partition(":")[2]).name
        else:
            path = path_of(uri)
        if not path or not TOOL_FOLDERS.isdisjoint(path.parts):
            continue
        if not path.name.lower().endswith(CODE_ENDINGS if ending == ".py" else ending):
            path = path.with_name(path.name + ending)
        around = min(filter(path.is_relative_to, folders), default=None)
        found[around or repository_of(path.parent) or path.parent].append(Buffer(path, texts))
    return {folder: tuple(buffers) for folder, buffers in found.items()}


def path_of(uri: str) -> Path | None:
    if not (path := to_fs_path(uri)):
        return None
    return resolved(Path(*(part for part in Path(path).parts if part != _JUPYTERLAB_COPIES)))


def _open_documents(workspace: Workspace) -> Iterator[tuple[str, tuple[OpenText | None, ...], str]]:
    for uri, document in workspace.text_documents.items():
        if not workspace.get_notebook_document(cell_uri=uri) and (text := _if_python(document)):
            yield document.uri, (text,), ".py"
    for notebook in workspace.notebook_documents.values():
        cells = (
            _if_python(workspace.get_text_document(cell.document))
            if cell.kind == types.NotebookCellKind.Code
            else None
            for cell in notebook.cells
        )
        yield notebook.uri, tuple(cells), ".ipynb"


def _if_python(document: TextDocument) -> OpenText | None:
    language = document.language_id or ""
    if language in ("python", "ipython") or document.path.lower().endswith(".py"):
        return OpenText(document.uri, document.version, document.source)
    return None
