"""The project's text as HTML. Whatever it holds, it stays text."""

from __future__ import annotations

import re
from functools import cache, lru_cache
from itertools import groupby
from typing import TYPE_CHECKING

from markupsafe import Markup, escape

from leakcheck.output.json import Document
from leakcheck.output.wording import harmless

if TYPE_CHECKING:
    from pygments.lexer import Lexer

_NAME = re.compile(r"`([^`]+)`")
_LONG_WORD = re.compile(r"\S{25,}")  # more than a phone's line is sure to hold
_JOINT = re.compile(r"(?<=[/_])(?=[^/_])|(?<=[a-z])(?=[A-Z])")
_CODE_JOINT = re.compile(r"(?<=[(\[])|(?=\.[^\W\d])")
_PLAIN_WORD = re.compile(r"[a-z]+(?:-[a-z]+)*(?:[,:;]?\s|$)")
_STYLES = {
    "Token.Keyword": "keyword",
    "Token.Operator.Word": "keyword",
    "Token.Literal.String": "string",
    "Token.Literal.Number": "number",
    "Token.Comment": "comment",
}


def visible(value: object) -> object:
    """Spell out the characters that would reorder the text around them, or not show at all."""
    return harmless(value) if type(value) is str else value


def prose(text: str) -> Markup:
    """A message, with the names in backticks set as code."""
    return Markup(_NAME.sub(r"<code>\1</code>", str(breakable(text))))


def breakable(text: str) -> Markup:
    """A long path or name in it wraps between its parts, and not within one."""
    escaped = str(escape(harmless(text)))
    return Markup(_LONG_WORD.sub(lambda word: _JOINT.sub("<wbr>", word[0]), escaped))


def sentence(text: str) -> str:
    """With a capital, unless it starts with a name such as `train.py`."""
    return text[0].upper() + text[1:] if _PLAIN_WORD.match(text) else text


def highlighted(step: Document) -> Markup:
    """A step's source line without its indent, coloured, with its span marked."""
    indent = len(step["source"]) - len(step["source"].lstrip())
    start, end = (max(0, step[edge] - indent) for edge in ("start", "end"))
    return _highlighted(step["source"][indent:], start, end)


@lru_cache(maxsize=1024)
def _highlighted(line: str, start: int, end: int) -> Markup:
    styles = [""] * len(line)
    for offset, token, text in _lexer().get_tokens_unprocessed(line):
        style = next((name for kind, name in _STYLES.items() if str(token).startswith(kind)), "")
        styles[offset : offset + len(text)] = [style] * len(text)

    def coloured(part: slice) -> Markup:
        runs = groupby(zip(styles[part], line[part], strict=True), lambda pair: pair[0])
        return Markup().join(_span(style, "".join(c for _, c in run)) for style, run in runs)

    before, span, after = map(coloured, (slice(start), slice(start, end), slice(end, None)))
    return before + (Markup("<mark>{}</mark>").format(span) if span else span) + after


def _span(style: str, text: str) -> Markup:
    shown = Markup("<wbr>").join(_CODE_JOINT.split(harmless(text.replace("\t", " "))))
    return Markup('<span class="{}">{}</span>').format(style, shown) if style else shown


@cache
def _lexer() -> Lexer:
    from pygments.lexers.python import PythonLexer

    return PythonLexer()
