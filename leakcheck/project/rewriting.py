"""Put new source into a stored file, and leave every other byte of it as it was."""

from __future__ import annotations

import io
import json
import re
import tokenize
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from leakcheck.core.edits import Rewrite, Splice, changed_lines, differences, lines_of, spliced
from leakcheck.project.code import CodeFile
from leakcheck.project.notebooks import stored_sources


class StoredChange(NamedTuple):
    """A whole file, before and after."""

    old: bytes
    new: bytes
    encoding: str
    splices: list[Splice]  # of the old text, with its own line ends

    @property
    def text(self) -> str:
        return self.old.decode(self.encoding)


def stored_change(code: CodeFile, data: bytes, rewrites: Sequence[Rewrite]) -> StoredChange:
    """Raises `ValueError` if the file's encoding cannot hold it, or would alter anything else."""
    encoding: str
    if code.is_notebook:
        encoding = json.detect_encoding(data)
    else:
        encoding = tokenize.detect_encoding(io.BytesIO(data).readline)[0]
    text = data.decode(encoding)
    if text.encode(encoding) != data:
        raise ValueError("its encoding does not give the same bytes back")
    if code.is_notebook:
        splices = list(_in_notebook(text, code, rewrites))
    else:
        splices = list(differences(text, _with_line_ends(text, rewrites[0])))
    return StoredChange(data, spliced(text, splices).encode(encoding), encoding, splices)


def _with_line_ends(stored: str, rewrite: Rewrite) -> str:
    """A line that stays keeps its end, and a new one takes the most common."""
    if stored == rewrite.old:
        return rewrite.new
    lines, new = lines_of(stored), lines_of(rewrite.new)
    ends = re.findall(r"\r\n?|\n", stored)
    end = max(("\n", "\r\n", "\r"), key=ends.count)
    for removed, added in reversed(list(changed_lines(lines_of(rewrite.old), new))):
        lines[removed] = [line.replace("\n", end) for line in new[added]]
    return "".join(lines)


def _in_notebook(text: str, code: CodeFile, rewrites: Sequence[Rewrite]) -> Iterator[Splice]:
    sources = {stored.cell.number: stored for stored in stored_sources(text, code.cells)}
    for rewrite in rewrites:
        if not (stored := sources.get(rewrite.cell)):
            raise ValueError("the cell is not found in the notebook's text")
        spelled = {piece: text[start:end] for start, end, piece in stored.pieces}
        old = "".join(piece for _, _, piece in stored.pieces)
        new = _with_line_ends(old, rewrite) if "\r" in old else rewrite.new
        first, last = stored.pieces[0].start, stored.pieces[-1].end
        pieces = (
            spelled.get(piece) or json.dumps(piece, ensure_ascii=text[first:last].isascii())
            for piece in (lines_of(new) if stored.is_list else [new])
        )
        if stored.pieces[1:]:
            between = text[stored.pieces[0].end : stored.pieces[1].start]
        else:
            between = "," + text[text.rfind("[", 0, first) + 1 : first]
        for start, end, added in differences(text[first:last], between.join(pieces)):
            yield Splice(first + start, first + end, added)
