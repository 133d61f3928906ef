"""The ways in which a user excuses a finding: comments, `allow` and per-file ignores."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from leakcheck.core.places import InputError, Place
from leakcheck.engine.precedence import without_columns
from leakcheck.engine.result import Suppressed
from leakcheck.facts.findings import Finding
from leakcheck.project import discovery, ignoring
from leakcheck.project.code import Cell
from leakcheck.project.code_reading import code_bytes
from leakcheck.project.settings import Settings
from leakcheck.project.workspace import Workspace
from leakcheck.rulebook.registry import all_rules

_COMMENT = re.compile(r"#\s*leakcheck\s*:\s*ignore\b\s*(?:\[((?:[^\[\]]|\[[^\[\]]*\])*)\])?")
# `allow` says that a column is an honest feature, which answers these rules and no others.
_ABOUT_A_FEATURE = {
    "future-in-features",
    "id-feature",
    "label-in-features",
    "leaky-column",
    "post-outcome-feature",
    "sensitive-feature",
}


@dataclass(eq=False)
class Suppression:
    """One rule, or one column under a rule, in a comment. `rule` is empty if none is named."""

    place: Place
    lines: range  # of the statement that it is on, or right above
    rule: str
    column: str | None = None
    used: bool = field(default=False, init=False)


class Suppressions:
    def __init__(self, settings: Settings, workspace: Workspace) -> None:
        self._settings = settings
        self._workspace = workspace
        self._comments: dict[Path, list[Suppression]] = {}
        self.suppressed: list[Suppressed] = []
        self._per_file = [
            (ignoring.exclusions(workspace.root, [pattern], "per-file-ignores"), rules)
            for pattern, rules in settings.per_file_ignores.items()
        ]

    def _ignores(self, rule: str, path: Path) -> bool:
        return any(
            rule in rules and ignoring.covers(where, path) for where, rules in self._per_file
        )

    def by_file(self, findings: Iterable[Finding]) -> list[Finding]:
        """Those that no per-file ignore covers."""
        left = []
        for finding in findings:
            if self._ignores(finding.rule, finding.place.path):
                self.suppressed.append(Suppressed(finding, "settings"))
            else:
                left.append(finding)
        return left

    def by_review(self, findings: Iterable[Finding]) -> list[Finding]:
        """What is left of them after comments and `allow`."""
        return [left for finding in findings if (left := self._review(finding))]

    def _review(self, finding: Finding) -> Finding | None:
        place = finding.place
        comments = [
            comment
            for comment in self.comments(place.path)
            if (comment.rule, comment.place.cell) == (finding.rule, place.cell)
            and (place.line or 1) in comment.lines
            and comment.column in (None, *finding.columns)
        ]
        for comment in comments:
            comment.used = True
        if any(comment.column is None for comment in comments):
            self.suppressed.append(Suppressed(finding, "comment"))
            return None
        commented = {comment.column for comment in comments}
        for by, names in (("comment", commented), ("allow", self._allowed(finding))):
            if excused := tuple(name for name in finding.columns if name in names):
                self.suppressed.append(Suppressed(replace(finding, columns=excused), by))
                if excused == finding.columns:
                    return None
                finding = without_columns(finding, excused, "excused as reviewed")
        return finding

    def _allowed(self, finding: Finding) -> set[str]:
        if finding.rule not in _ABOUT_A_FEATURE:
            return set()
        declared = (d for d in self._settings.datasets if finding.tables & {d.path, d.test})
        return {*self._settings.allow, *(name for dataset in declared for name in dataset.allow)}

    def comments(self, path: Path) -> list[Suppression]:
        if path not in self._comments:
            is_code = path.name.lower().endswith(discovery.CODE_ENDINGS)
            code = self._workspace.code(path) if is_code and _may_have_comments(path) else None
            cells = [cell for cell in code.cells if "leakcheck" in cell.source] if code else []
            self._comments[path] = [found for cell in cells for found in _read(path, cell)]
        return self._comments[path]


def _may_have_comments(path: Path) -> bool:
    """Spares parsing the many files that train nothing. The zeros are those of UTF-16."""
    try:
        return b"leakcheck" in code_bytes(path).replace(b"\0", b"")
    except InputError:
        return False  # the workspace lists it as skipped, if the trace needed it


def _read(path: Path, cell: Cell) -> Iterator[Suppression]:
    from leakcheck.project.logical_lines import statements

    waiting: list[tuple[Place, str]] = []
    for statement in statements(cell.source):
        for start, end in statement.comments:
            if match := _COMMENT.search(statement.text, start, end):
                before = statement.text[: match.start()]
                line = statement.line + before.count("\n")
                column = len(before.rpartition("\n")[2].encode("utf-8", "replace"))
                waiting.append((Place(path, line, cell.number, column), match[1] or ""))
        if not statement.text.lstrip().startswith("#"):
            yield from _suppressions(waiting, range(statement.line, statement.last_line + 1))
            waiting = []
    yield from _suppressions(waiting, range(0))


def _suppressions(comments: list[tuple[Place, str]], lines: range) -> Iterator[Suppression]:
    """Parse `a, b: x, y, c`, which names the rules a and c, and the columns x and y under b."""
    for place, text in comments:
        under = None
        for item in text.split(","):
            rule, colon, column = (part.strip() for part in item.partition(":"))
            if under and rule not in all_rules():
                rule, column = under, item.strip()
            else:
                under = rule if colon else None
            if item.strip() or not text.strip(", "):
                yield Suppression(place, lines, rule, column.strip("`'\"") or None)
