"""Which columns of a table are compared, and the text that their cells hold.

A record has a prompt: what a model is asked. The rest is its answer. A held-out record is known by
its prompt, which is sought in both parts of each training record.
"""

from __future__ import annotations

import ast
import json
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from leakcheck.data.overlap.inventory import medium_by_name
from leakcheck.data.overlap.overlap_records import Medium
from leakcheck.data.overlap.words import sizes, tokenise

_PROMPT = re.compile(
    r"(.*[_ ])?(text|prompt|question|instruction|input|problem|query|sentence|premise|hypothesis"
    r"|context|passage|document|article|content|body|review|tweet|message|conversation|dialog(ue)?"
    r"|utterance|turn)s?_?\d?"
)
_ANSWER = re.compile(
    r".*(answer|output|completion|response|solution|label|target|chosen|rejected|summary"
    r"|explanation|system).*"
)
_ANSWERING = ("assistant", "gpt", "model", "bot", "system", "developer", "tool", "function")
_SERIALISED = re.compile(r"""\[\s*\{\s*["']""")
_PICTURE = (b"\xff\xd8\xff", b"\x89PNG", b"GIF8", b"BM", b"II*\x00", b"MM\x00*")
_PROSE = 6  # words in a cell, on average; names and addresses have fewer
_NARROW = 3  # columns


class Fields(NamedTuple):
    medium: Medium
    compared: tuple[str, ...]
    answers: tuple[str, ...] = ()


def choose_fields(
    sample: dict[str, list[object]],
    named: Sequence[str],
    is_file: Callable[[str], bool],
    inputs: Sequence[str] = (),
) -> Fields:
    """By a sample of each column's cells. Pictures come before texts, and texts before rows."""
    columns = {name: sample[name] for name in named or [n for n in sample if n in inputs] or sample}
    columns = {name: [c for c in cells if c is not None] for name, cells in columns.items()}
    media = {name: _medium(cells) for name, cells in columns.items()}
    words = {name: _usual_words(cells) for name, cells in columns.items() if not media[name]}
    texts = [name for name in words if words[name]]
    prompts = [name for name in texts if _PROMPT.fullmatch(name.lower())]
    if len(sample) > _NARROW and not named:  # such as a column `context` of categories
        prompts = [name for name in prompts if words[name] >= 2 and _vary(columns[name])]
    least = 2 if len(sample) <= _NARROW else _PROSE
    prose = [name for name in texts if words[name] >= least and _vary(columns[name])]
    for medium in "image", "file":
        stored = [name for name in columns if media[name] == medium]
        present = [
            n for n in stored if any(not isinstance(c, str) or is_file(c) for c in columns[n])
        ]
        if present or (stored and not prompts + prose):  # else they only say where a text came from
            return Fields(medium, tuple(present or stored) if named else ((present or stored)[0],))
    if named:
        return (
            Fields("text", tuple(texts))
            if prompts or len(texts) == len(named)
            else Fields("row", tuple(named))
        )
    for group in prompts, prose:
        if asked := [name for name in group if not names_answer(name)]:
            break
    if not (asked := asked or prompts or prose):
        return Fields("row", ())
    return Fields("text", tuple(asked), tuple(n for n in texts if n not in asked and words[n] >= 3))


def names_answer(name: str) -> bool:
    return bool(_ANSWER.fullmatch(name.lower()))


def prompt_and_answer(cell: object) -> tuple[str, str]:
    """A chat's roles and a record's keys are no part of either."""
    parts = list(_texts(cell, False))
    prompt, answer = (
        "\n".join(text for text, kind in parts if kind is each) for each in (False, True)
    )
    return prompt, answer


def is_serialised(cell: object) -> bool:
    """A chat that was saved as one string, as in a CSV file."""
    return isinstance(cell, str) and bool(_SERIALISED.match(cell))


def stored_in(cell: object) -> Iterator[str | bytes]:
    """A cell's paths or bytes. Hugging Face stores both, in a struct."""
    if isinstance(cell, dict):
        yield from stored_in(cell.get("bytes") or cell.get("path"))
    elif isinstance(cell, list):
        for each in cell[:1] if cell and isinstance(cell[0], int | float) else cell:
            yield from stored_in(each)
    elif isinstance(cell, str | bytes) and cell.strip():
        yield cell.strip() if isinstance(cell, str) else cell


def _texts(cell: object, is_answer: bool) -> Iterator[tuple[str, bool]]:
    if isinstance(cell, str) and is_serialised(cell):
        for parse in json.loads, ast.literal_eval:
            with suppress(ValueError, SyntaxError, TypeError, RecursionError):
                cell = parse(cell)
                break
    if isinstance(cell, str):
        yield cell, is_answer
    elif isinstance(cell, list):
        for each in cell:
            yield from _texts(each, is_answer)
    elif isinstance(cell, dict):
        role = str(cell.get("role") or cell.get("from")).lower()
        for key, value in cell.items():
            if key not in ("role", "from", "type", "id", "name", "image_url"):
                answers = role in _ANSWERING or names_answer(str(key))
                yield from _texts(value, is_answer or answers)


def _medium(cells: list[object]) -> Medium | None:
    def medium(stored: str | bytes) -> Medium | None:
        if isinstance(stored, str):
            return medium_by_name(stored)
        return (
            "image" if stored.startswith(_PICTURE) or stored[8:12] in (b"WEBP", b"avif") else "file"
        )

    found = [medium(stored) for cell in cells for stored in stored_in(cell)]
    if 2 * found.count(None) >= len(found):
        return None
    return "image" if "image" in found else "file"


def _usual_words(cells: list[object]) -> float:
    texts = [" ".join(prompt_and_answer(cell))[:200] for cell in cells]
    # Dates, codes and addresses of the web have many parts, but no spaces.
    spaced = [
        text if " " in text.strip() or not text.isascii() else text.strip()[:1] for text in texts
    ]
    return float(sizes(tokenise(spaced).words).sum()) / max(len(cells), 1)


def _vary(cells: list[object]) -> bool:
    return len(set(map(str, cells))) >= min(10, len(cells) / 4)
