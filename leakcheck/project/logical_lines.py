"""Cut source into logical lines, whatever its dialect.

`tokenize` gives up on shell lines, and before Python 3.12 on nested quotes in f-strings.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

MAX_STRING_NESTING = 20
_SHELL_WORDS = "pip|pip3|conda|cd|ls|ll|cat|cp|mv|rm|mkdir|matplotlib|load_ext|run|env|time|timeit"
_ESCAPE = re.compile(
    rf"""[ \t]*+(?:
        (?P<target>[\w.,()\[\] \t]++=[ \t]*)?(?P<mark>!|%%?(?=[A-Za-z!])|\?)
        | (?=(?:{_SHELL_WORDS})(?![ \t]+(?:in|is|if|and|or|not)\b)
             (?:[ \t]+[\w"'~]|[ \t]+--?[A-Za-z]|[ \t]+\.*/\S|[ \t]+\.\.))
    )""",
    re.VERBOSE,
)
_ESCAPED_LINE = re.compile(r"(?:[^\n\\]+|\\\n?)*+")
_TOKEN = re.compile(r"""\#[^\n]*|'''|\"\"\"|\\\n|['"()\[\]{}\n]""")
_PREFIX = re.compile(r"(?<!\w)[rbuft]{1,2}\Z", re.IGNORECASE)
# After the colon of `{name:`, a quote is a fill character or part of a date's format.
_PLAIN_FIELD = re.compile(r"[\w.]+:")
_IN_STRING = re.compile(r"""\\[^{}]|['"{}\n]""")


@dataclass
class Statement:
    """One logical line: a simple statement, a block's header, a comment or a blank line."""

    line: int  # the first, from 1
    text: str  # without the final line break
    # For a line of IPython's: group `target` is what it assigns to, and the command follows.
    escape: re.Match[str] | None = None
    strings: list[tuple[int, int]] = field(default_factory=list)  # spans, prefixes included
    comments: list[tuple[int, int]] = field(default_factory=list)

    @property
    def last_line(self) -> int:
        return self.line + self.text.count("\n")

    @property
    def masked(self) -> str:
        """The text with strings as runs of `"`, and comments as spaces."""
        characters = list(self.text)
        for spans, filler in ((self.strings, '"'), (self.comments, " ")):
            for start, end in spans:
                characters[start:end] = filler * (end - start)
        return "".join(characters)


def statements(source: str) -> Iterator[Statement]:
    start, line = 0, 1
    while start <= len(source):
        statement = Statement(line, "")
        if _ESCAPE.match(source, start):
            whole = _ESCAPED_LINE.match(source, start)
            assert whole
            statement.text = whole[0]
            statement.escape = _ESCAPE.match(statement.text)
            if "#" in statement.text:
                statement.comments.append((statement.text.index("#"), len(statement.text)))
        else:
            statement.text = source[start : _scan(source, start, statement)]
        yield statement
        start += len(statement.text) + 1
        line = statement.last_line + 1


def comments_in(source: str) -> list[str]:
    found = statements(source) if "#" in source else ()
    return [each.text[start:end].rstrip() for each in found for start, end in each.comments]


def _scan(source: str, start: int, statement: Statement) -> int:
    """Note the strings and comments of the logical line at `start`, and return its end."""
    position, depth = start, 0
    while token := _TOKEN.search(source, position):
        position, kind = token.end(), token[0][0]
        if kind == "\n" and depth <= 0:
            return token.start()
        if kind == "#":
            statement.comments.append((token.start() - start, position - start))
        elif kind in "'\"":
            first, position = _string(source, token.start(), 0)
            statement.strings.append((first - start, position - start))
        else:
            depth += (kind in "([{") - (kind in ")]}")
    return len(source)


def _string(source: str, quote_at: int, nesting: int) -> tuple[int, int]:
    """The span of the string whose quote is there. An unclosed one ends with its line."""
    found = _PREFIX.search(source, max(quote_at - 2, 0), quote_at)
    prefix = found[0].lower() if found else ""
    has_fields = ("f" in prefix or "t" in prefix) and nesting < MAX_STRING_NESTING
    quote = source[quote_at] * (3 if source.startswith(source[quote_at] * 3, quote_at) else 1)
    first, position, depth = quote_at - len(prefix), quote_at + len(quote), 0
    in_format = False
    while token := _IN_STRING.search(source, position):
        position = token.end()
        if token[0] in "'\"" and depth and not in_format:
            position = _string(source, token.start(), nesting + 1)[1]
        elif source.startswith(quote, token.start()):
            return first, token.start() + len(quote)
        elif token[0] == "\n" and len(quote) == 1 and not depth:
            return first, token.start()
        elif token[0] == "{" and has_fields:
            if not depth and source.startswith("{", position):
                position += 1
            else:
                depth += 1
                in_format = bool(_PLAIN_FIELD.match(source, position))
        elif token[0] == "}" and depth:
            depth, in_format = depth - 1, False
    return first, len(source)
