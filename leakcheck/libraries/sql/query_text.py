"""A query's text: its parameters and unknown parts, and where in the project it is written."""

from __future__ import annotations

import ast
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import count

from leakcheck.core.places import Place
from leakcheck.flow.operations import storage
from leakcheck.flow.running.run import Site
from leakcheck.flow.state.strings import HOLE
from leakcheck.flow.state.values import LibraryObject, Map, Seq, Unknown, Value, text_of
from leakcheck.project.documents import QUERY_ENDING

SLOT = re.compile(r"_slot_(\d+)_", re.IGNORECASE)
_TEMPLATE = re.compile(rf"{HOLE}\d+{HOLE}|\{{\{{[^{{}}\n]*\}}\}}|\$?\{{\w*\}}")
_PARAMETER = re.compile(
    r"""('[^']*'|"[^"]*"|`[^`]*`|--[^\n]*|/\*(?s:.*?)(?:\*/|\Z))"""
    r"|\?|%s\b|%\((\w+)\)s|(?<![\w:@$\]])[:@$](\w+)"
)


def file_text(file: LibraryObject, site: Site) -> str | None:
    """What an open `.sql` file holds."""
    if not text_of(file.option(0)).lower().endswith(QUERY_ENDING):
        return None
    located = storage.address_of(file, site).located
    code = site.run.shared.files.code(located.path) if located and located.exists else None
    if code:
        site.run.wiring[QUERY_ENDING, code.path] = True
    return code.cells[0].source if code else None


class QueryText:
    """In `text`, a name that `SLOT` matches stands for each of `slots`."""

    def __init__(self, written: str, parameters: Value, site: Site) -> None:
        self._site, self._parameters, self._positions = site, parameters, count()
        self._lines = [line.strip() for line in written.split("\n")]
        self.slots: list[Value] = []
        filled = _TEMPLATE.sub(self._filled, written)
        self.pasted = len(self.slots)  # the first so many are put in as text, and may be any SQL
        self.text = _PARAMETER.sub(self._bound, filled)

    def _slot(self, value: Value) -> str:
        if not any(value is known for known in self.slots):
            self.slots.append(value)
        return f"_slot_{next(at for at, known in enumerate(self.slots) if known is value)}_"

    def _filled(self, found: re.Match[str]) -> str:
        if HOLE in found[0]:  # equal unknowns leave equal holes
            return self._slot(self._site.run.variable(found[0]))
        return self._slot(self._given(found[0].strip("${} ")))

    def _bound(self, found: re.Match[str]) -> str:
        if found[1]:
            return found[1]
        return self._slot(self._given(found[2] or found[3] or str(next(self._positions) + 1)))

    def _given(self, name: str) -> Value:
        given = self._parameters
        if isinstance(given, Map) and name in given.items:
            return given.items[name]
        is_listed = name.isascii() and name.isdecimal() and len(name) < 9
        if isinstance(given, Seq) and is_listed and 0 < int(name) <= len(given.items):
            return Unknown() if given.open else given.items[int(name) - 1]
        return Unknown()

    def site_at(self, line: int | None) -> Site:
        """That line of the query if it can be found in the project, or else the call."""
        call, start = self._site, self._start
        if not start or not line:
            return call.having()
        place = start._replace(line=max(1, (start.line or 0) + line - 1))
        return Site(call.run, ast.copy_location(ast.Pass(), call.node), []).moved_to(place)

    @cached_property
    def _documents(self) -> list[tuple[Place, Sequence[str]]]:
        run = self._site.run
        keys = (key for key in run.wiring if isinstance(key, tuple) and key[:1] == (QUERY_ENDING,))
        paths = [*(key[1] for key in keys), self._site.place.path, run.entry, *run.modules]
        paths += run.shared.imported_by(*paths)
        files = filter(None, map(run.shared.files.code, dict.fromkeys(paths)))
        return [(Place(f.path, 1, cell.number), cell.lines) for f in files for cell in f.cells]

    @cached_property
    def _start(self) -> Place | None:
        """Where its first line is: the one place at which the most of its lines stand."""
        wanted = {line: at for at, line in enumerate(self._lines) if line}
        votes = Counter(self._starts(wanted))
        call = self._site.place

        def merit(start: Place) -> tuple[int, bool]:
            is_here = (start.path, start.cell) == (call.path, call.cell)
            return votes[start], is_here and 0 <= (start.line or 0) - (call.line or 0) <= 1

        best = sorted(votes, key=merit, reverse=True)[:2]
        if not best or 2 * votes[best[0]] < len(wanted):
            return None
        return None if best[1:] and merit(best[0]) == merit(best[1]) else best[0]

    def _starts(self, wanted: dict[str, int]) -> Iterator[Place]:
        for place, lines in self._documents:
            for number, line in enumerate(lines, 1):
                if (at := wanted.get(line.strip())) is not None:
                    yield place._replace(line=number - at)

    def as_the_code_spells(self, name: str) -> str:
        """A database may fold the case of a result's column, as the code then shows."""
        spellings = list(dict.fromkeys((name, name.lower(), name.upper())))
        return next((each for each in spellings if each in self._quoted), name)

    @cached_property
    def _quoted(self) -> set[str]:
        code = (lines for place, lines in self._documents if place.path.suffix != QUERY_ENDING)
        text = "\n".join(line for lines in code for line in lines)
        return set(re.findall(r"""["'](\w+)(?=["'])""", text))
