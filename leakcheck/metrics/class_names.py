"""Which class names may be shown. Every name passes here on its way to a report or a message."""

import re
from collections.abc import Sequence

FEWEST_ROWS_NAMED = 10
_YES_OR_NO = re.compile(r"-?1|0|true|false|yes|no|positive|negative", re.IGNORECASE)


def shown_names(labels: Sequence[str], rows: Sequence[int]) -> list[str]:
    """A name that few rows hold, such as an email address, identifies them. A code does not."""
    codes = set(map(str, range(len(labels) + 1)))
    return [
        label
        if count >= FEWEST_ROWS_NAMED or label in codes or _YES_OR_NO.fullmatch(label)
        else f"(rare #{position})"
        for position, (label, count) in enumerate(zip(labels, rows, strict=True), 1)
    ]
