import re
import textwrap

import pytest

MARKER = re.compile(r" +# expect: .*")


@pytest.fixture
def clean(expect):
    """Check scripts that raise nothing, and whose models are all followed to a held-out score."""

    def run(files):
        result = expect(files)
        # A helper of the shared preamble that a script does not call has no data.
        models = [
            fit.model for fit in result.models if "caller" not in (fit.model.unfollowed or "")
        ]
        assert models
        assert [model.place.line for model in models if not model.held_out] == []

    return run


@pytest.fixture
def twins(expect, clean):
    """`twins(files, old, new, ...)`: the scripts are faulty, and clean after these replacements."""

    def run(files, *edits):
        files = {"train.py": files} if isinstance(files, str) else files
        files = {name: textwrap.dedent(text) for name, text in files.items()}
        assert expect(files).findings
        files = {name: MARKER.sub("", text) for name, text in files.items()}
        for old, new in zip(edits[::2], edits[1::2], strict=True):
            assert any(old in text for text in files.values())
            files = {name: text.replace(old, new) for name, text in files.items()}
        clean(files)

    return run
