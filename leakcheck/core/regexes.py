"""Which of a project's regular expressions are safe to match."""

import re

# A repeated group, a counted repeat, a back reference, or many repeats or groups.
_SLOW = re.compile(r"\)[*+]|\{|\\\d|(?:[*+?][^*+?]*){4}|(?:\([^(]*){4}")


def is_quick(pattern: str) -> bool:
    return not _SLOW.search(pattern)
