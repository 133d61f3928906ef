"""How many findings each rule has, for `--statistics`."""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING

from leakcheck.output.json import dump

if TYPE_CHECKING:
    from leakcheck.engine.result import Result


def render(result: Result, *, as_json: bool) -> str:
    kinds = sorted((finding.rule, str(finding.severity)) for finding in result.findings)
    rows = [(count, *kind) for kind, count in Counter(kinds).most_common()]
    if as_json:
        return dump([dict(zip(("count", "rule", "severity"), row, strict=True)) for row in rows])
    digits = max((len(str(count)) for count, _, _ in rows), default=0)
    width = max((len(rule) for _, rule, _ in rows), default=0)
    return "".join(f"{n:>{digits}}  {rule:<{width}}  {severity}\n" for n, rule, severity in rows)
