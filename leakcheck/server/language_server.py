"""`leakcheck server`: the Language Server Protocol, on stdio."""

from __future__ import annotations

import os
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from operator import attrgetter
from typing import NoReturn

from lsprotocol import types
from pygls.lsp.server import LanguageServer

from leakcheck.core.version import __version__
from leakcheck.project.discovery import CODE_ENDINGS, TABLE_ENDINGS, TOOL_FOLDERS
from leakcheck.project.documents import DOCUMENT_ENDINGS
from leakcheck.server.buffers import path_of
from leakcheck.server.code_actions import code_actions
from leakcheck.server.diagnostics import hover
from leakcheck.server.scheduling import CheckScheduler

_EDITS = (
    types.TEXT_DOCUMENT_DID_OPEN,
    types.TEXT_DOCUMENT_DID_CHANGE,
    types.TEXT_DOCUMENT_DID_CLOSE,
    types.NOTEBOOK_DOCUMENT_DID_OPEN,
    types.NOTEBOOK_DOCUMENT_DID_CHANGE,
    types.NOTEBOOK_DOCUMENT_DID_CLOSE,
    types.WORKSPACE_DID_CHANGE_WORKSPACE_FOLDERS,
)
_SAVES = (types.TEXT_DOCUMENT_DID_SAVE, types.NOTEBOOK_DOCUMENT_DID_SAVE)
_WATCHED = (*CODE_ENDINGS, *TABLE_ENDINGS, *DOCUMENT_ENDINGS, ".dvc")
_QUICK_FIXES = types.CodeActionOptions([types.CodeActionKind.QuickFix])
_STACK_BYTES = 64 * 2**20  # the interpreter recurses deeply, and a thread's own stack can be small
_SWITCH_SECONDS = 0.0005  # a check yields at each file, and must not then wait long for a table


def serve() -> NoReturn:
    threading.stack_size(_STACK_BYTES)
    sys.setswitchinterval(_SWITCH_SECONDS)
    # Every cell is asked for, so that cells are counted as on the command line.
    notebooks = [types.NotebookDocumentFilterWithNotebook("jupyter-notebook")]
    sync = types.NotebookDocumentSyncOptions(notebooks, save=True)
    server = LanguageServer("leakcheck", __version__, notebook_document_sync=sync)
    _add_features(server, CheckScheduler(server))
    was_shut_down = threading.Event()
    server.feature(types.SHUTDOWN)(lambda _: was_shut_down.set())
    server.start_io()
    os._exit(0 if was_shut_down.is_set() else 1)  # without waiting for a table that is being read


def _add_features(server: LanguageServer, checks: CheckScheduler) -> None:
    def able(capability: str) -> object:
        with suppress(AttributeError):  # the client leaves out what it lacks
            return attrgetter(capability)(server.client_capabilities)
        return None

    for method in _EDITS:
        server.feature(method)(lambda _: checks.update())
    for method in _SAVES:
        server.feature(method)(lambda _: checks.update(everything=True))

    @server.feature(types.INITIALIZED)
    def watch_files(_: types.InitializedParams) -> None:
        if able("workspace.did_change_watched_files.dynamic_registration"):
            pattern = "**/*.{" + ",".join(ending[1:] for ending in _WATCHED) + "}"
            watchers = [types.FileSystemWatcher(pattern)]
            options = types.DidChangeWatchedFilesRegistrationOptions(watchers)
            watch = types.Registration("files", types.WORKSPACE_DID_CHANGE_WATCHED_FILES, options)
            server.client_register_capability(types.RegistrationParams([watch]))

    @server.feature(types.WORKSPACE_DID_CHANGE_WATCHED_FILES)
    def files_changed(params: types.DidChangeWatchedFilesParams) -> None:
        paths = (path_of(change.uri) for change in params.changes)
        if any(path and TOOL_FOLDERS.isdisjoint(path.parts) for path in paths):
            checks.update(everything=True)

    @server.feature(types.TEXT_DOCUMENT_HOVER)
    async def show_path(params: types.HoverParams) -> types.Hover | None:
        kinds = able("text_document.hover.content_format")
        uri, markdown = (
            params.text_document.uri,
            isinstance(kinds, Sequence) and "markdown" in kinds,
        )
        return await checks.ask(uri, partial(hover, uri=uri, at=params.position, markdown=markdown))

    @server.feature(types.TEXT_DOCUMENT_CODE_ACTION, _QUICK_FIXES)
    async def offer(params: types.CodeActionParams) -> list[types.CodeAction] | None:
        if params.context.only and types.CodeActionKind.QuickFix not in params.context.only:
            return None  # such as the actions that run on saving
        uri, versioned = params.text_document.uri, able("workspace.workspace_edit.document_changes")
        question = partial(code_actions, uri=uri, chosen=params.range, versioned=bool(versioned))
        return await checks.ask(uri, question)
