"""A store that fails gives a retry or a clear failure. Only the command line opens one."""

import itertools
import os
import sqlite3
import sys
import traceback

import pytest
from s3fs import S3FileSystem

import leakcheck

REFUSAL = b"<Error><Code>InvalidAccessKeyId</Code><Message>made-up-key</Message></Error>"
FORBIDDEN = b"HTTP/1.1 403 Forbidden\r\nContent-Length: %d\r\nConnection: close\r\n\r\n%s" % (
    len(REFUSAL),
    REFUSAL,
)
COMMANDS = [
    "check --data-dir {url}",
    "check --hook --fail-on never --data-dir {url}",
    "check --write-baseline known.json --data-dir {url}",
    "profile --data-dir {url}",
    "check {url}/train.csv --target late",
    "overlap {url}/train.csv {url}/train.csv",
]


@pytest.fixture
def url(shop, bucket, monkeypatch):
    """Where the clean project's data now is."""
    monkeypatch.setattr(S3FileSystem, "retries", 2)
    return bucket.move(shop.root / "data", "churn")


def is_read(request):
    return b"\r\nrange:" in request.lower()


def assert_fails(project, arguments, message):
    outcome = project.cli(*arguments.split())
    assert (outcome.status, outcome.out) == (2, "")
    assert message in outcome.err
    assert len(outcome.err.splitlines()) == 1
    assert "made-up" not in outcome.err
    assert not list(project.root.glob("*.json"))


@pytest.mark.parametrize("command", COMMANDS)
def test_a_key_that_may_list_and_not_read(shop, url, proxy, command):
    proxy.meddle = lambda request: FORBIDDEN if is_read(request) else None
    assert_fails(shop, command.format(url=url), f"{url}/train.csv: access was refused")


def test_a_refused_key_is_not_made_up_for_by_the_cache_or_the_profile(shop, url, proxy):
    assert shop.cli("profile", "--data-dir", url).status == 0
    proxy.meddle = lambda request: FORBIDDEN
    with pytest.raises(leakcheck.InputError, match="access was refused") as raised:
        shop.check(data_dir=url)
    assert "made-up" not in "".join(traceback.format_exception(raised.value))


def test_no_credentials(shop, url, monkeypatch):
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    monkeypatch.setenv("BOTO_CONFIG", os.devnull)
    assert_fails(shop, f"check --data-dir {url}", "NoCredentialsError")


@pytest.mark.parametrize("command", COMMANDS[::4] + COMMANDS[-1:])
@pytest.mark.parametrize("missing", ["s3://no-such-bucket/churn", "{url}-2"])
def test_a_missing_bucket_or_object(shop, url, command, missing):
    missing = missing.format(url=url)
    assert_fails(shop, command.format(url=missing), "no such bucket, object or folder")


@pytest.mark.parametrize("drop", ["cut", b""])
def test_a_connection_that_drops_once_is_tried_again(leaky_shop, url, proxy, drop):
    drops = [drop]
    proxy.meddle = lambda request: drops.pop() if drops and is_read(request) else None
    assert [finding.rule for finding in leaky_shop.check(data_dir=url).findings] == ["leaky-column"]
    assert not drops


@pytest.mark.parametrize("drop", ["cut", b""])
def test_one_that_keeps_dropping(shop, url, proxy, drop):
    proxy.meddle = lambda request: drop if is_read(request) else None
    assert_fails(shop, f"check --data-dir {url}", "the store could not be read")


def test_a_failure_at_any_request_of_an_audit_is_one_and_is_not_cached(
    leaky_shop, url, bucket, proxy, orders
):
    leaky_shop.edit("train.py", 'read_csv("data/train.csv")', 'read_parquet("data/train.parquet")')
    bucket.put("churn/train.parquet", orders(8000).to_parquet())
    for doomed in itertools.count():
        numbers = itertools.count()
        proxy.meddle = lambda _, n=numbers, at=doomed: FORBIDDEN if next(n) == at else None
        outcome = leaky_shop.cli("audit", "--data-dir", url, "--format", "json")
        if next(numbers) <= doomed:
            break
        assert outcome.status == 2
        assert "access was refused" in outcome.err
    assert doomed > 2
    assert outcome.json["findings"][0]["impact"]
    assert not outcome.json["skipped"]


@pytest.mark.parametrize("rows", [300, 900])
def test_an_object_that_is_replaced_while_it_is_read(shop, url, bucket, proxy, orders, rows):
    def replace(request):
        if is_read(request):
            bucket.put("churn/train.csv", orders(rows).to_csv(index=False))

    proxy.meddle = replace
    assert_fails(shop, f"check --data-dir {url}", "it changed while it was read")


def test_a_url_in_the_code_or_the_settings_opens_no_connection(shop, url, proxy):
    script = (shop.root / "train.py").read_text()
    table = f"{url}/train.csv"
    places = [table, f"{url}/*.csv", table.replace("s3://", "/s3:"), f"{proxy.url}/train.csv"]
    shop.write({f"m{n}.py": script.replace("data/train.csv", at) for n, at in enumerate(places)})
    settings = f'[[datasets]]\npath = "{table}"\ntarget = "late"\n'
    shop.write({"leakcheck.toml": settings + f'[[evaluations]]\npredictions = "{table}"\n'})
    for command in "check", "audit", "profile":
        assert "internal error" not in shop.cli(command).err
    assert shop.check().skipped
    assert shop.cli("check", "--config", f'data_dir = "{url}"').status == 2
    assert proxy.connections == 0


def test_nothing_outside_the_named_url_is_asked_for(shop, url, bucket, proxy, orders):
    bucket.put("private/salaries.csv", orders().to_csv(index=False))
    script = (shop.root / "train.py").read_text()
    places = [bucket.url, f"{url}/..", "..", f"/s3:{bucket.name}", proxy.url]
    for number, at in enumerate(places):
        shop.write({f"m{number}.py": script.replace("data/train", f"{at}/private/salaries")})
    requests = []
    proxy.meddle = requests.append
    assert [table.rows for table in shop.check(data_dir=url).tables if table.rows] == [600]
    assert all(b"churn" in request.partition(b"\r\n")[0] for request in requests)


def test_a_signed_url_is_read_and_never_shown(leaky_shop, url, bucket, proxy):
    key = {"Bucket": bucket.name, "Key": "churn/train.csv"}
    bucket.client.put_object_acl(ACL="public-read", **key)
    bare = f"{proxy.url}/{bucket.name}/churn/train.csv"
    signed = bare.replace("//", "//made-up-user:made-up-word@") + "?Proof=made-up-proof"
    requests = []
    proxy.meddle = requests.append
    outcomes = [
        leaky_shop.cli("audit", ".", signed, "--format", "json"),
        leaky_shop.cli("check", signed, "--target", "late", "--write-baseline", "known.json"),
        leaky_shop.cli("profile", signed),
        leaky_shop.cli("overlap", signed, signed),
    ]
    assert all(b"made-up-proof" in request for request in requests)
    proxy.meddle = lambda request: FORBIDDEN
    outcomes.append(leaky_shop.cli("check", signed))
    assert [outcome.status for outcome in outcomes] == [1, 0, 0, 1, 2]
    assert outcomes[0].json["tables"][0]["path"] == bare
    assert f"{bare}: access was refused" in outcomes[-1].err
    written = [path.read_text() for path in leaky_shop.root.rglob("*") if path.is_file()]
    assert "made-up" not in repr([outcomes, written])


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("s3://made-up-key:made/up@made-up@bucket/a.csv", "s3://bucket/a.csv: credentials go in"),
        ("{url}/a.csv?Proof=made-up", "/a.csv: no such bucket, object or folder"),
        ("simplecache::s3://made-up-key:made-up@bucket/a.csv", "chained"),
        ("nowhere://made-up:made-up@host/a.csv", "nowhere://host/a.csv: "),
        ("{url}/*.parquet", "/*.parquet: no such file or folder"),
        ("--data-dir {url} --output {url}/report.txt", "nothing is written to a URL"),
        ("s3://", "names no bucket"),
    ],
)
def test_a_url_that_cannot_be_used(shop, url, given, message):
    assert_fails(shop, f"check {given.format(url=url)}", message)


@pytest.mark.parametrize(("scheme", "extra"), [("s3", "s3"), ("gs", "gcs")])
@pytest.mark.parametrize("lacks_fsspec", [False, True])
def test_a_missing_extra_gives_the_install_command(shop, monkeypatch, scheme, extra, lacks_fsspec):
    monkeypatch.setattr(sys.modules["fsspec.registry"], "registry", {})
    for module in ("s3fs", "gcsfs", *["fsspec.core"] * lacks_fsspec):
        monkeypatch.setitem(sys.modules, module, None)
    command = f"pip install 'leakcheck-lint[{extra}]'"
    assert_fails(shop, f"check --data-dir {scheme}://bucket/churn", command)


def test_a_database_in_a_store_is_listed(shop, url, bucket, orders):
    with sqlite3.connect(":memory:") as database:
        orders().to_sql("orders", database, index=False)
        bucket.put("churn/shop.db", database.serialize())
    read = 'pd.read_sql("SELECT * FROM orders", sqlite3.connect("data/shop.db"))'
    shop.edit("train.py", 'pd.read_csv("data/train.csv")', read)
    shop.edit("train.py", "import pandas", "import sqlite3, pandas")
    assert "only from a local disk" in shop.check(data_dir=url).skipped[0].reason
