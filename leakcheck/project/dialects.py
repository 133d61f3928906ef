"""Respell Python 2, and syntax newer than the running Python, keeping every line's number."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator

from leakcheck.project.logical_lines import Statement

Edit = tuple[int, int, str]  # replace the span with the text

_START = r"(?:^|(?<=[:;]))[ \t]*"
_BRACKETS = r"\[(?:[^\[\]]|\[(?:[^\[\]]|\[[^\[\]]*\])*\])*\]"
# Each pattern's first group gives way to the replacement. They see no strings or comments.
_RESPELLINGS: list[tuple[re.Pattern[str], str]] = [
    (re.compile(pattern), replacement)
    for pattern, replacement in [
        (r"(<>)", "!="),
        (r"(?<![\w.])(?:\d+|0[xX][\da-fA-F]+)([lL])\b", " "),
        (r"(?<![\w.])(?<![eE][+-])(0+)[1-9]\d*[lL]?(?![\w.])", " "),
        (r"^[ \t]*except\b(?:[^,()]|\([^()]*\))+(,)(?=\s*[a-z_]\w*\s*:)", " as "),
        (r"^[ \t]*except\s+[\w.]+((?:\s*,\s*(?:[\w.]*[A-Z][\w.]*|\([\w, ]*\)))+)\s*:", ""),
        (rf"{_START}raise\s+[\w.\[\]]+\s*(,)", ";"),
        (r"\blambda\s*(\()[\w\s,]*\)\s*:", " "),
        (r"\blambda\s*\([\w\s,]*(\))\s*:", " "),
        (r"[(,]\s*(async)\s*=", "non_blocking"),
        (r"([\xa0\u200b\ufeff\u3000])", " "),
        (rf"^[ \t]*(?:async\s+def|def|class)\s+\w+\s*({_BRACKETS})", ""),
        (rf"^[ \t]*(type[ \t]+)\w+\s*(?:{_BRACKETS})?\s*=", ""),
        (rf"^[ \t]*type[ \t]+\w+\s*({_BRACKETS})\s*=", ""),
        (r"^[ \t]*(lazy[ \t]+)(?:import|from)\b", ""),
    ]
]
_PRINT = re.compile(
    rf"{_START}(?:print|exec)\b(?P<gap>[ \t]*>>|[ \t]?)"
    r"""(?=[ \t]*(?:\\\n\s*)?[\w"`\[{+~(-])(?P<arguments>[^;]*[^;\s])"""
)
_CALL = re.compile(r"\s*\(.*\)", re.DOTALL)
_BACKTICKS = re.compile(r"`[^`]+`")
_STRING_HEAD = re.compile(r"([A-Za-z]*)('''|\"\"\"|'|\")")


def respell(statement: Statement, parses: Callable[[str], bool]) -> str:
    """The statement as the running Python spells it. What it already accepts keeps its meaning."""
    text = statement.text
    edits = sorted([*_code_edits(statement.masked), *_string_edits(statement, parses)])
    pieces, position = [], 0
    for start, end, replacement in edits:
        if start >= position:
            lost_breaks = text.count("\n", start, end) - replacement.count("\n")
            pieces += [text[position:start], replacement, "\\\n" * lost_breaks]
            position = end
    return "".join([*pieces, text[position:]])


def _code_edits(masked: str) -> Iterator[Edit]:
    for pattern, replacement in _RESPELLINGS:
        for found in pattern.finditer(masked):
            yield *found.span(1), replacement
    for found in _BACKTICKS.finditer(masked):
        yield found.start(), found.start() + 1, "repr("
        yield found.end() - 1, found.end(), ")"
    for found in _PRINT.finditer(masked):
        before = masked[: found.start()]
        in_brackets = sum(map(before.count, "([{")) > sum(map(before.count, ")]}"))
        if not in_brackets and not _CALL.fullmatch(found["arguments"]):
            yield *found.span("gap"), "("
            yield found.end(), found.end(), ")"


def _string_edits(statement: Statement, parses: Callable[[str], bool]) -> Iterator[Edit]:
    for start, end in statement.strings:
        literal = statement.text[start:end]
        head = _STRING_HEAD.match(literal)
        assert head
        prefix, quote = head[1].lower(), head[2]
        is_closed = literal[head.end() :].endswith(quote)
        if not is_closed or not (prefix or "\\" in literal) or parses(literal):
            continue
        body = literal[head.end() : -len(quote)]
        if "f" in prefix or "t" in prefix:
            prefix = prefix.replace("t", "f")
            # An f-string that cannot be respelled becomes text of unknown value.
            options = [f"{prefix}{other}{body}{other}" for other in (quote, "'''", '"""')]
            if "{" in body:
                options.append('f"{...}"')
        else:  # Python 2 took `ur""`, and the `\U` of a Windows path as it stood
            options = [f"r{quote}{body}{quote}"]
        if respelled := next(filter(parses, options), None):
            yield start, end, respelled
