"""What the editor offers at a diagnostic: its fix, and a comment that suppresses it."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from lsprotocol import types

from leakcheck.core.edits import Edit
from leakcheck.core.places import Place, Skipped
from leakcheck.engine.suppression import NOT_CHECKED
from leakcheck.facts.findings import Finding
from leakcheck.project.logical_lines import statements
from leakcheck.rulebook.registry import all_rules
from leakcheck.server.diagnostics import diagnostic, reported, shown_at, shown_text
from leakcheck.server.folder_check import FolderCheck

_NAMEABLE = re.compile(r"""(?![\s`'"])[^,\[\]]+(?<![\s`'"])""")  # a column, in a comment


def code_actions(
    check: FolderCheck, uri: str, chosen: types.Range, versioned: bool
) -> list[types.CodeAction]:
    """With `versioned` edits, the editor refuses one for a text that has changed since."""
    actions = [
        types.CodeAction(
            shown_text(title),
            types.CodeActionKind.QuickFix,
            [diagnostic(check, each)],
            is_preferred=is_fix,
            edit=_workspace_edit(check, edits, versioned),
        )
        for each in reported(check)
        if check.meets(shown_at(each), uri, chosen)
        for title, edits, is_fix in _offers(check, each)
    ]
    return sorted(actions, key=lambda action: not action.is_preferred)


def _offers(check: FolderCheck, each: Finding | Skipped) -> Iterator[tuple[str, list[Edit], bool]]:
    if isinstance(each, Skipped):
        if not each.unreadable and (edit := _comment(check, each.place, NOT_CHECKED)):
            yield "Accept that leakcheck cannot check this", [edit], False
        return
    if fix := check.fix(each):
        yield fix.title, fix.edits, True
    names = all(name.isprintable() and _NAMEABLE.fullmatch(name) for name in each.columns)
    what = f"{each.rule}: {', '.join(each.columns)}" if each.columns and names else each.rule
    if not all_rules()[each.rule].about_comments and (edit := _comment(check, each.shown_at, what)):
        yield f"Suppress `{what}` here", [edit], False


def _comment(check: FolderCheck, place: Place, what: str) -> Edit | None:
    """On a line of its own above the statement, where no formatter moves it."""
    text = check.texts.get((place.path, place.cell))
    if not text or not place.line:
        return None
    source = re.sub(r"\r\n?", "\n", text.text)
    statement = next((s for s in statements(source) if s.last_line >= place.line), None)
    if not statement or (code := statement.text.lstrip()).startswith(("#", "%%")):
        return None
    above = Place(place.path, statement.line, place.cell, 0, statement.line, 0)
    return Edit(above, f"{statement.text.removesuffix(code)}# leakcheck: ignore[{what}]\n")


def _workspace_edit(
    check: FolderCheck, edits: Sequence[Edit], versioned: bool
) -> types.WorkspaceEdit:
    changes, versions = defaultdict(list), {}
    for place, new in edits:
        at, text = check.location(place), check.texts.get((place.path, place.cell))
        old = text.text.encode(errors="replace") if text else place.path.read_bytes()
        versions[at.uri] = text.version if text else None
        changes[at.uri].append(
            types.TextEdit(at.range, new.replace("\n", "\r\n") if b"\r\n" in old else new)
        )
    if not versioned:
        return types.WorkspaceEdit(dict(changes))
    return types.WorkspaceEdit(
        document_changes=[
            types.TextDocumentEdit(
                types.OptionalVersionedTextDocumentIdentifier(uri, versions[uri]), of_document
            )
            for uri, of_document in changes.items()
        ]
    )
