"""What passwords, tokens and personal details look like. `gate` decides what is done with them."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache

_PERSONAL = {
    "email addresses": re.compile(r"[\w.+-]+@[\w-]+(\.[\w-]+)+"),
    "phone numbers": re.compile(r"\+\d[\d ()-]{8,16}|\(?\d{3}\)?[ -]\d{3}-\d{4}"),
    "social security numbers": re.compile(r"\d{3}-\d\d-\d{4}"),
    "IP addresses": re.compile(r"\d{1,3}(\.\d{1,3}){3}"),
}
_NAME = (
    r"(?:pass(?:word|wd|phrase|code)|pwd|secrets?|token|credentials?|authorization|signature"
    r"|(?:api|access|account|secret|private|auth|license|kaggle|wandb|subscription)[_-]?key"
    r"(?:_id)?|(?<![a-z])(?:auth|pass|pw|sas|sig))\d?"
)
_LITERAL = r"""[rbfu]{0,2}(?P<quote>"{3}|'{3}|["'])(?P<secret>(?:\\.|(?!(?P=quote)).)+)"""
# Every pattern needs one of these. Most text has none, and then they are never even compiled.
_HINT = re.compile(
    r"@|pass|pw|secret|token|credential|auth|sas|sig|key|code=|login|bearer|basic"
    r"|gh[pousr]_|github_pat|glpat|sk-|xox|aiza|eyj|hf_|akia"
)
# In code, `password=settings.password,` holds no secret.
_EXPRESSION = re.compile(r"[A-Za-z_][\w.]*(?:[(\[]|[,)](?:[\s.)]|$))")


@cache
def _patterns() -> list[re.Pattern[str]]:
    sources = (
        r"""://[^\s/:"'`]{0,200}:(?P<secret>[^\s"'`]{1,400})@""",
        r"""https?://(?P<secret>[^\s/:@"'`]{1,400})(?::[^\s/@]{0,400})?@(?P<token>)""",
        r"""(?:["'`]|thin:)\w{1,100}/(?P<secret>[^\s/@"'`]{1,200})@[\w/]""",  # Oracle
        rf"""{_NAME}(?:["']\]?)?\s*(?::\s*str\s*)?[=:]\s*{_LITERAL}""",
        rf"""\(\s*["'][\w.-]{{0,100}}{_NAME}["'],\s*(?:default=)?{_LITERAL}""",  # a default
        rf"""(?:options|headers|params)\s*=.{{0,200}}?\bkey["']?\s*[=:]\s*{_LITERAL}""",
        rf"""auth(?:\s*=\s*)?\(\s*[^,()]{{1,200}},\s*{_LITERAL}""",
        rf"""login\(\s*(?:key\s*=\s*)?{_LITERAL}""",
        rf"""(?:{_NAME}|[?&](?:\w{{0,20}}key|code))=(?P<secret>\{{[^}}]*\}}|[^\s;&"'`=][^\s;&"'`]*)"""
        r"(?P<bare>)",
        r"""\b(?:bearer|basic) (?=[a-z]{0,40}[\d._-])(?P<secret>[\w.~+/=-]{8,})""",
        r"\b(?P<secret>(?-i:(?:gh[pousr]_|github_pat_|glpat-|sk-|xox[abps]-|AIza|eyJ)[\w.-]{20,}"
        r"|hf_[A-Za-z0-9]{30,}|AKIA[A-Z0-9]{16}))",
    )
    return [re.compile(source, re.IGNORECASE) for source in sources]


def _found(text: str) -> Iterator[tuple[int, int]]:
    for pattern in _patterns():
        for match in pattern.finditer(text):
            start, end = match.span("secret")
            if match.lastgroup == "token" and end - start < 20:  # a user's name
                continue
            if match.lastgroup == "bare":
                quoted = any(text.count(quote, 0, start) % 2 for quote in "\"'`")
                if not quoted and _EXPRESSION.match(text, start):
                    continue
            yield start, end


@lru_cache(maxsize=4096)
def secret_spans(text: str) -> tuple[tuple[int, int], ...]:
    spans: list[tuple[int, int]] = []
    for start, end in sorted(_found(text)) if _HINT.search(text.lower()) else ():
        if spans and start <= spans[-1][1]:
            spans[-1] = spans[-1][0], max(end, spans[-1][1])
        else:
            spans.append((start, end))
    return tuple(spans)


def personal_kind(value: str) -> str | None:
    """Such as `email addresses`."""
    return next((kind for kind, form in _PERSONAL.items() if form.fullmatch(value)), None)
