import pytest

from leakcheck.project.documents import read_document


@pytest.mark.parametrize("start", [b"", b"\xef\xbb\xbf"])
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("s.json", b'{"data": {"label": "late"}}'),
        ("s.yaml", b"base: &base\r\n  label: late\r\ndata:\r\n  <<: *base"),
        ("s.toml", b"[data]\r\nlabel = 'late'"),
        ("s.ini", b"[data]\r\nlabel = late"),
    ],
)
def test_formats(name, text, start, tmp_path):
    (tmp_path / name).write_bytes(start + text)
    assert read_document(tmp_path / name)["data"] == {"label": "late"}


def bomb(line):
    return "a0: &a0 {x: 1}\n" + "".join(line.format(n=n + 1, m=n) for n in range(60))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("aliases.yaml", bomb("a{n}: &a{n} [*a{m}, *a{m}]\n")),
        ("merges.yaml", bomb("a{n}: &a{n} {{<<: [*a{m}, *a{m}]}}\n")),
        ("cycle.yaml", "&a [*a]"),
        ("object.yaml", "!!python/object/apply:os.getcwd []"),
        ("tag.yaml", "a: !!bool maybe"),
        ("date.yaml", "a: !!timestamp soon"),
        ("control.yaml", "a: \x01"),
        ("deep.json", "[" * 100_000),
        ("large.json", '"' + "x" * 2_000_000 + '"'),
        ("broken.toml", "a = "),
        ("broken.ini", "a"),
    ],
    ids=lambda value: value[:14],
)
def test_what_cannot_be_read_is_none(name, text, tmp_path):
    (tmp_path / name).write_text(text)
    assert read_document(tmp_path / name) is None
