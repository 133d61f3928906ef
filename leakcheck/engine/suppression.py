"""The ways in which a user suppresses a finding or accepts a listing, the baseline aside."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from leakcheck.core.errors import InputError
from leakcheck.core.places import Place, Skipped
from leakcheck.engine.precedence import without_columns
from leakcheck.engine.result import Suppressed
from leakcheck.facts.findings import Finding
from leakcheck.project import discovery, ignoring
from leakcheck.project.code import Cell
from leakcheck.project.code_reading import is_query
from leakcheck.project.settings import Settings
from leakcheck.project.workspace import Workspace
from leakcheck.rulebook.context import Suppression
from leakcheck.rulebook.registry import all_rules

_IGNORE = r"\s*leakcheck\s*:\s*ignore\b\s*(?:\[((?:[^\[\]]|\[[^\[\]]*\])*)\])?"
_COMMENT = re.compile(f"#{_IGNORE}")
_QUERY_COMMENT = re.compile(f"--{_IGNORE}")
NOT_CHECKED = "not-checked"  # in a comment, it accepts the listings of its statement


class Suppressions:
    def __init__(self, settings: Settings, workspace: Workspace, used: set[Suppression]) -> None:
        """`used` collects the comments that suppress something. Projects can share files."""
        self.used = used
        self._settings = settings
        self._workspace = workspace
        self._comments: dict[Path, list[Suppression]] = {}
        self._per_file = [
            (ignoring.exclusions(workspace.root, [pattern], "per-file-ignores"), rules)
            for pattern, rules in settings.per_file_ignores.items()
        ]

    def ignores(self, rule: str, path: Path) -> bool:
        """Whether `per-file-ignores` switches the rule off there."""
        return bool(self._per_file) and any(
            rule in rules and ignoring.covers(where, path) for where, rules in self._per_file
        )

    def by_file(self, findings: Iterable[Finding]) -> tuple[list[Finding], list[Suppressed]]:
        """Those that no per-file ignore covers, and the others."""
        left, suppressed = [], []
        for finding in findings:
            if any(self.ignores(finding.rule, at.path) for at in (finding.place, finding.shown_at)):
                suppressed.append(Suppressed(finding, "settings"))
            else:
                left.append(finding)
        return left, suppressed

    def by_review(self, findings: Iterable[Finding]) -> tuple[list[Finding], list[Suppressed]]:
        """What is left of them after comments and `allow`, and what those take."""
        reviewed = [self._review(finding) for finding in findings]
        return [left for left, _ in reviewed if left], [s for _, taken in reviewed for s in taken]

    def accepts(self, listing: Skipped) -> bool:
        return bool(self._on(listing.place, NOT_CHECKED))

    def unused(self, path: Path) -> list[Suppression]:
        """What is listed depends on the data at hand, so no comment that accepts it is idle."""
        comments = self._comments_in(path)
        return [each for each in comments if each not in self.used and each.rule != NOT_CHECKED]

    def _on(self, place: Place, rule: str) -> list[Suppression]:
        """The comments on a statement. Those on the first line stand for the whole file too."""
        return [
            comment
            for comment in self._comments_in(place.path)
            if (comment.rule, comment.place.cell) == (rule, place.cell)
            and (place.line in comment.lines if place.line else comment.place.line == 1)
        ]

    def _review(self, finding: Finding) -> tuple[Finding | None, list[Suppressed]]:
        on_it = self._on(finding.place, finding.rule) + self._on(finding.shown_at, finding.rule)
        comments = [comment for comment in on_it if comment.column in (None, *finding.columns)]
        self.used.update(comments)
        if any(comment.column is None for comment in comments):
            return None, [Suppressed(finding, "comment")]
        commented = {comment.column for comment in comments}
        taken = []
        for by, names in (("comment", commented), ("allow", self._allowed(finding))):
            if columns := tuple(name for name in finding.columns if name in names):
                taken.append(Suppressed(replace(finding, columns=columns), by))
                if columns == finding.columns:
                    return None, taken
                finding = without_columns(finding, columns, "suppressed as reviewed")
        return finding, taken

    def _allowed(self, finding: Finding) -> set[str]:
        if not all_rules()[finding.rule].about_features:
            return set()
        declared = (d for d in self._settings.datasets if finding.tables & {d.path, d.test})
        return {*self._settings.allow, *(name for dataset in declared for name in dataset.allow)}

    def _comments_in(self, path: Path) -> list[Suppression]:
        if path not in self._comments:
            code = self._workspace.code(path) if _may_have_comments(path, self._workspace) else None
            cells = [cell for cell in code.cells if "leakcheck" in cell.source] if code else []
            read = _read_query if is_query(path) else _read
            self._comments[path] = [found for cell in cells for found in read(path, cell)]
        return self._comments[path]


def _may_have_comments(path: Path, workspace: Workspace) -> bool:
    """Spares parsing the many files that train nothing. The zeros are those of UTF-16."""
    if not path.name.lower().endswith(discovery.CODE_ENDINGS) and not is_query(path):
        return False
    try:
        return b"leakcheck" in workspace.code_bytes(path).replace(b"\0", b"")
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


def _read_query(path: Path, cell: Cell) -> Iterator[Suppression]:
    """A comment is for its own line or, if it stands alone, for the next."""
    for number, line in enumerate(cell.lines, 1):
        if match := _QUERY_COMMENT.search(line):
            before = line[: match.start()]
            place = Place(path, number, None, len(before.encode("utf-8", "replace")))
            meant = number if before.strip() else number + 1
            yield from _suppressions([(place, match[1] or "")], range(meant, meant + 1))


def _suppressions(comments: list[tuple[Place, str]], lines: range) -> Iterator[Suppression]:
    """Parse `a, b: x, y, c`, which names the rules a and c, and the columns x and y under b."""
    for place, text in comments:
        under = None
        for item in text.split(","):
            rule, colon, column = (part.strip() for part in item.partition(":"))
            if under and rule not in (*all_rules(), NOT_CHECKED):
                rule, column = under, item.strip()
            else:
                under = rule if colon else None
            if item.strip() or not text.strip(", "):
                yield Suppression(place, lines, rule, column.strip("`'\"") or None)
