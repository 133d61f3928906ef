"""What handlers make of values: the scripts in `effects/*.txt`.

`## name` starts a script, which runs after the `PREAMBLE` of conftest.py. In a line such as
`d.head()  # is: frame a b y | span`, the comment gives the value as `described` words it.
"""

import re
from pathlib import Path

import pytest

CLAIM = re.compile(r"^( *)(.+)  # is: (.+)$", re.M)


def scripts():
    for file in sorted(Path(__file__).with_name("effects").glob("*.txt")):
        _, *sections = re.split(r"^## (.+)\n", file.read_text("utf-8"), flags=re.M)
        for name, script in zip(sections[::2], sections[1::2], strict=True):
            yield pytest.param(script, id=f"{file.stem}: {name}")


@pytest.mark.parametrize("script", list(scripts()))
def test_effect(probed, script):
    claims = [(code, words) for _, code, words in CLAIM.findall(script)]
    seen = probed(CLAIM.sub(r"\1probe.see(\2)", script)).words
    assert claims
    assert list(zip((code for code, _ in claims), seen, strict=True)) == claims
