"""What the editor shows of a check: its findings, what is not known, and each model's path."""

from __future__ import annotations

from collections import defaultdict

from lsprotocol import types

from leakcheck.core import gate
from leakcheck.core.places import Place, Skipped
from leakcheck.engine.suppression import NOT_CHECKED
from leakcheck.facts.findings import Finding, Severity
from leakcheck.output import model_paths
from leakcheck.output.json import document
from leakcheck.output.text import Pen, model_path_lines
from leakcheck.output.wording import harmless
from leakcheck.server.folder_check import FolderCheck

_SOURCE = "leakcheck"
_LEVELS: dict[Severity | None, types.DiagnosticSeverity] = {
    Severity.ERROR: types.DiagnosticSeverity.Error,
    Severity.WARNING: types.DiagnosticSeverity.Warning,
    Severity.NOTE: types.DiagnosticSeverity.Information,
}


def diagnostics_by_uri(check: FolderCheck) -> dict[str, list[types.Diagnostic]]:
    found = defaultdict(list)
    for each in reported(check):
        found[check.location(shown_at(each)).uri].append(diagnostic(check, each))
    return found


def reported(check: FolderCheck) -> list[Finding | Skipped]:
    """What the tables may yet settle is not listed while they are being read."""
    result = check.result
    listed = (skip for skip in result.skipped if skip.kind == "code" or not check.postponed)
    return [*result.findings, *listed]


def shown_at(each: Finding | Skipped) -> Place:
    return each.place if isinstance(each, Skipped) else each.shown_at


def diagnostic(check: FolderCheck, each: Finding | Skipped) -> types.Diagnostic:
    span = check.location(shown_at(each)).range
    if isinstance(each, Skipped):
        level = _LEVELS[Severity.ERROR if each in check.result.failures else Severity.NOTE]
        message = shown_text(f"not known: {each.reason}")
        return types.Diagnostic(span, message, level, NOT_CHECKED, source=_SOURCE)
    return types.Diagnostic(
        span,
        "\n".join(map(shown_text, (each.message, *each.evidence, f"help: {each.help}"))),
        _LEVELS[each.severity],
        each.rule,
        source=_SOURCE,
        related_information=[
            types.DiagnosticRelatedInformation(check.location(step.place), shown_text(step.note))
            for step in each.trace
        ],
    )


def shown_text(text: str) -> str:
    return harmless(gate.masked(text))


def hover(check: FolderCheck, uri: str, at: types.Position, markdown: bool) -> types.Hover | None:
    """The path of each model that is fitted there, as `check --verbose` prints it."""
    fits = [check.location(each.model.place) for each in check.result.models]
    here = [fit.uri == uri and fit.range.start <= at <= fit.range.end for fit in fits]
    if not any(here):
        return None
    paths = zip(model_paths.paths(document(check.result)), here, strict=True)
    lines = [
        line for path, is_here in paths if is_here for line in model_path_lines(*path, Pen(False))
    ]
    lines += ["The tables are still being read."] if check.postponed else []
    if markdown:  # no line of an indented block can end it
        contents = types.MarkupKind.Markdown, "\n".join(f"    {line}" for line in lines)
    else:
        contents = types.MarkupKind.PlainText, "\n".join(lines)
    return types.Hover(types.MarkupContent(*contents), fits[here.index(True)].range)
