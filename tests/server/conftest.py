"""An editor: pygls's client, talking to `leakcheck server` over stdio."""

import asyncio
import re
import sys
from collections import defaultdict

import pytest_asyncio
from lsprotocol import types
from pytest_lsp import client_capabilities, make_test_lsp_client

SECONDS = 60  # only a failing test waits so long


def edited(text, edits):
    """As an editor that counts in UTF-16 applies them."""
    lines = [line.encode("utf-16-le") for line in re.findall(r"[^\n]*\n|[^\n]+", text)]
    data = b"".join(lines)
    for edit in sorted(edits, key=lambda edit: edit.range.start)[::-1]:
        start, end = (
            sum(map(len, lines[: at.line])) + 2 * at.character
            for at in (edit.range.start, edit.range.end)
        )
        data = data[:start] + edit.new_text.encode("utf-16-le") + data[end:]
    return data.decode("utf-16-le")


class Editor:
    def __init__(self, root):
        self.root, self.client = root, make_test_lsp_client()
        self.texts, self.versions, self.notebooks, self.registered = {}, defaultdict(int), {}, []
        self.client.feature(types.CLIENT_REGISTER_CAPABILITY)(
            lambda params: self.registered.extend(params.registrations)
        )

    async def start(self, capabilities):
        await self.client.start_io(
            sys.executable, "-m", "leakcheck", "server", cwd=self.root.parent
        )
        await self.client.initialize_session(
            types.InitializeParams(capabilities, root_uri=self.root.as_uri())
        )

    def uri(self, name):
        return name if ":" in name else (self.root / name).as_uri()

    def _item(self, uri, text, language="python"):
        self.texts[uri] = text
        return types.TextDocumentItem(uri, language, self.versions[uri], text)

    def open(self, name, text=None):
        text = (self.root / name).read_text() if text is None else text
        item = self._item(self.uri(name), text)
        self.client.text_document_did_open(types.DidOpenTextDocumentParams(item))
        return item.uri

    def open_notebook(self, name, sources):
        """A source that starts with `# ` is Markdown. Gives the cells' addresses."""
        cells, items = [], []
        for number, source in enumerate(sources):
            uri, is_text = f"vscode-notebook-cell:{self.root / name}#c{number}", source[:2] == "# "
            cells.append(types.NotebookCell(types.NotebookCellKind(1 if is_text else 2), uri))
            items.append(self._item(uri, source, "markdown" if is_text else "python"))
            self.notebooks[uri] = self.uri(name)
        notebook = types.NotebookDocument(self.uri(name), "jupyter-notebook", 0, cells)
        self.client.notebook_document_did_open(types.DidOpenNotebookDocumentParams(notebook, items))
        return [item.uri for item in items]

    def close(self, uri):
        closed = types.TextDocumentIdentifier(uri)
        self.client.text_document_did_close(types.DidCloseTextDocumentParams(closed))

    def change_cells(self, notebook, **changes):
        event = types.NotebookDocumentChangeEvent(
            cells=types.NotebookDocumentCellChanges(**changes)
        )
        which = types.VersionedNotebookDocumentIdentifier(1, notebook)
        self.client.notebook_document_did_change(
            types.DidChangeNotebookDocumentParams(which, event)
        )

    def change(self, uri, edits):
        self.texts[uri] = edited(self.texts[uri], edits)
        self.versions[uri] += 1
        which = types.VersionedTextDocumentIdentifier(self.versions[uri], uri)
        changes = [types.TextDocumentContentChangePartial(e.range, e.new_text) for e in edits[::-1]]
        if uri in self.notebooks:
            content = types.NotebookDocumentCellContentChanges(which, changes)
            self.change_cells(self.notebooks[uri], text_content=[content])
        else:
            self.client.text_document_did_change(types.DidChangeTextDocumentParams(which, changes))

    def replace(self, uri, old, new):
        before = self.texts[uri][: self.texts[uri].index(old)]
        ends = (
            types.Position(text.count("\n"), len(text.rpartition("\n")[2].encode("utf-16-le")) // 2)
            for text in (before, before + old)
        )
        self.change(uri, [types.TextEdit(types.Range(*ends), new)])

    def apply(self, action):
        for each in action.edit.document_changes or ():
            assert each.text_document.version == self.versions[each.text_document.uri]
            self.change(each.text_document.uri, each.edits)
        for uri, edits in (action.edit.changes or {}).items():
            self.change(uri, edits)

    async def shows(self, uri, *codes):
        """Wait until these are the document's diagnostics, and give them."""
        seen = None
        try:
            async with asyncio.timeout(SECONDS):
                while (seen := self.client.diagnostics.get(uri)) is None or [
                    each.code for each in seen
                ] != list(codes):
                    await asyncio.sleep(0.01)
        except TimeoutError:
            raise AssertionError(f"{uri} shows {seen}, and not {codes}") from None
        return seen

    async def actions(self, uri, diagnostic, only=None):
        context = types.CodeActionContext([diagnostic], only)
        params = types.CodeActionParams(
            types.TextDocumentIdentifier(uri), diagnostic.range, context
        )
        return await self.client.text_document_code_action_async(params)

    async def hover(self, uri, line, character):
        at = types.HoverParams(types.TextDocumentIdentifier(uri), types.Position(line, character))
        return await self.client.text_document_hover_async(at)


@pytest_asyncio.fixture
async def editor(project, request):
    """It has VS Code's capabilities, unless a test gives others."""
    editor = Editor(project.root)
    await editor.start(getattr(request, "param", None) or client_capabilities("visual-studio-code"))
    yield editor
    await editor.client.shutdown_session()
    await editor.client.stop()
    assert not editor.client.messages  # pygls shows an error in a handler as one
