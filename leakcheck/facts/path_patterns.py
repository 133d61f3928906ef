"""Whether two patterns of paths can match one file."""

from __future__ import annotations

import re

_WILD = re.compile(r"\[[^\]]*\]|[*?]")


def may_share_files(first: str, second: str) -> bool:
    """A folder that matches stands for all that it holds."""
    ours, theirs = first.split("/"), second.split("/")
    for a, b in zip(ours, theirs, strict=False):
        if "**" in (a, b):
            return True
        if _differ(a, b):
            return False
    return True


def _differ(first: str, second: str) -> bool:
    """Whether no name fits both, to judge by how they begin and end."""
    a, b = _WILD.split(first), _WILD.split(second)
    if len(a) == len(b) == 1:
        return first != second
    start_alike = a[0].startswith(b[0]) or b[0].startswith(a[0])
    return not (start_alike and (a[-1].endswith(b[-1]) or b[-1].endswith(a[-1])))
