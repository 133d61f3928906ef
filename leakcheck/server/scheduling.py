"""When checks run. The event loop only passes messages, so the editor never waits for one."""

from __future__ import annotations

import asyncio
import gc
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar
from uuid import uuid4

from lsprotocol import types
from pygls.lsp.server import LanguageServer

from leakcheck.engine.job import Traces
from leakcheck.server.background_reads import ReadMemory
from leakcheck.server.buffers import Buffer, buffers_by_folder
from leakcheck.server.diagnostics import diagnostics_by_uri
from leakcheck.server.folder_check import FolderCheck

T = TypeVar("T")
PAUSE_SECONDS = 0.005  # so that the messages of one edit lead to one check
_IDLE_SECONDS = 2


class CheckScheduler:
    def __init__(self, server: LanguageServer) -> None:
        self._server = server
        self._memory = ReadMemory()
        self._traces: Traces = {}
        # A thread each, so that no check queues behind a table or a fix.
        self._checking, self._reading, self._asking = (ThreadPoolExecutor(1) for _ in range(3))
        self._buffers: dict[Path, tuple[Buffer, ...]] = {}
        self._checks: dict[Path, asyncio.Task[FolderCheck]] = {}
        self._published: dict[Path, dict[str, list[types.Diagnostic]]] = {}
        self._collection: asyncio.TimerHandle | None = None
        self._read: asyncio.Task[None] | None = None

    def update(self, *, everything: bool = False) -> None:
        """Check the folders whose open files have changed. An overtaken check is dropped."""
        before, self._buffers = self._buffers, buffers_by_folder(self._server.workspace)
        for folder in {*before, *self._buffers}:
            if everything or before.get(folder) != self._buffers.get(folder):
                if folder in self._checks:
                    self._checks[folder].cancel()
                self._checks[folder] = asyncio.create_task(self._check(folder))

    async def ask(self, uri: str, question: Callable[[FolderCheck], T]) -> T | None:
        """Of the check of a document as it stands. None if it is edited before the answer."""
        for folder, buffers in self._buffers.items():
            if any(text.uri == uri for buffer in buffers for _, text in buffer.by_cell()):
                while not (check := self._checks[folder]).done():
                    await asyncio.wait([check])
                answer = await asyncio.wrap_future(self._asking.submit(question, check.result()))
                return answer if self._buffers.get(folder) == buffers else None
        return None

    async def _check(self, folder: Path) -> FolderCheck:
        await asyncio.sleep(PAUSE_SECONDS)
        buffers, codec = self._buffers.get(folder, ()), self._server.workspace.position_codec
        running = self._checking.submit(
            FolderCheck, folder, buffers, self._memory, self._traces, codec
        )
        check = await asyncio.wrap_future(running)
        self._publish(folder, check)
        if check.postponed and not self._read:
            self._read = asyncio.create_task(self._read_tables(check))
        # The command collects garbage seldom, since it ends soon. No keystroke should wait for it.
        if self._collection:
            self._collection.cancel()
        later = asyncio.get_running_loop().call_later
        self._collection = later(_IDLE_SECONDS, self._checking.submit, gc.collect)
        return check

    def _publish(self, folder: Path, check: FolderCheck) -> None:
        """An empty list says that a file is clean, so it waits for the tables if it can."""
        before, found = self._published.get(folder, {}), diagnostics_by_uri(check)
        versions = {text.uri: text.version for text in check.texts.values()}
        for uri in {**before, **found, **({} if check.postponed else versions)}:
            if uri in versions or before.get(uri) != found.get(uri):
                params = types.PublishDiagnosticsParams(uri, found.get(uri, []), versions.get(uri))
                self._server.text_document_publish_diagnostics(params)
        self._published[folder] = found

    async def _read_tables(self, check: FolderCheck) -> None:
        window, token = self._server.client_capabilities.window, str(uuid4())
        progress = self._server.work_done_progress if window and window.work_done_progress else None
        if progress:
            progress.create(token)
            progress.begin(token, types.WorkDoneProgressBegin("leakcheck: reading tables"))
        await asyncio.wait([asyncio.wrap_future(self._reading.submit(check.read_tables))])
        if progress:
            progress.end(token, types.WorkDoneProgressEnd())
        self._read = None
        self.update(everything=True)
