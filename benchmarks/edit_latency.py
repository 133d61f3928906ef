#!/usr/bin/env python3
"""Time `leakcheck server` from an edit to its diagnostics.

    edit_latency.py FOLDER [SCRIPT...]

Each script, or else each of the folder's, is opened alone and edited once the tables are read.
It needs Linux, for the CPU time of the server.
"""

import asyncio
import os
import statistics
import sys
import time
from pathlib import Path

from lsprotocol import types
from pygls.lsp.client import LanguageClient


async def main(folder: Path, scripts: list[Path]) -> None:
    client, published = LanguageClient("benchmark", "1"), asyncio.Queue()
    client.feature(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)(lambda p: published.put_nowait(p))

    async def seconds_until(uri: str, version: int) -> float:
        start = time.perf_counter()
        while (params := await published.get()).uri != uri or params.version != version:
            pass
        return time.perf_counter() - start

    await client.start_io(sys.executable, "-m", "leakcheck", "server")
    stat = Path(f"/proc/{client._server.pid}/stat")

    def cpu() -> float:
        return sum(map(int, stat.read_text().split()[13:15])) / os.sysconf("SC_CLK_TCK")

    await client.initialize_async(
        types.InitializeParams(types.ClientCapabilities(), root_uri=folder.as_uri())
    )
    client.initialized(types.InitializedParams())
    opening, editing, working = [], [], []
    for script in scripts:
        uri, text = script.as_uri(), script.read_text("utf-8", "replace")
        item = types.TextDocumentItem(uri, "python", 0, text)
        client.text_document_did_open(types.DidOpenTextDocumentParams(item))
        opening.append(await seconds_until(uri, 0))
        await asyncio.sleep(0.5)
        times, start = [], cpu()
        for version in (1, 2, 3):
            which = types.VersionedTextDocumentIdentifier(version, uri)
            edit = types.TextDocumentContentChangeWholeDocument(f"{text}\nedits = {version}\n")
            client.text_document_did_change(types.DidChangeTextDocumentParams(which, [edit]))
            times.append(await seconds_until(uri, version))
            await asyncio.sleep(0.3)
        working.append((cpu() - start) / len(times))
        editing.append(statistics.median(times))
        closed = types.TextDocumentIdentifier(uri)
        client.text_document_did_close(types.DidCloseTextDocumentParams(closed))
    await client.shutdown_async(None)
    client.exit(None)
    await client.stop()
    print(f"first open: {opening[0]:.2f} s")
    for what, seconds in (("wait", editing), ("CPU", working)):
        median = statistics.median(seconds)
        print(f"{what} for an edit: median {median:.2f} s, most {max(seconds):.2f} s")


if __name__ == "__main__":
    folder, *named = (Path(argument).resolve() for argument in sys.argv[1:])
    asyncio.run(main(folder, named or sorted(folder.rglob("*.py"))))
