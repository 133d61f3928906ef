import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from leakcheck.core.gate import masked, masked_offset


@pytest.mark.parametrize(
    "line",
    [
        'pd.read_sql(q, "postgresql://ann:hunter2@db:5432/shop")',
        'create_engine("mysql://ann:p@ss/hunter2@db/shop")',
        "`redis://:hunter2@db` is read here",
        'read_csv("https://example.com/a.csv?x=1&token=hunter2&y=2")',
        'read_csv("https://example.com/a.csv?X-Amz-Signature=hunter2")',
        'read_csv("https://hunter2hunter2hunter2hunter2@example.com/a.csv")',
        'connect("DRIVER={SQL};UID=ann;PWD=hunter2;")',
        'connect("DRIVER={SQL};PWD={a;hunter2}")',
        'connect("host=db password=hunter2 user=ann")',
        'connect("ann/hunter2@db")',
        "connect(user='ann', password='it\\'s hunter2')",
        'read_csv(p, storage_options={"key": "hunter2", "secret": "hunter2"})',
        'DB_PASSWORD: str = "hunter2"',
        'os.environ["KAGGLE_KEY"] = "hunter2"',
        'os.getenv("API_TOKEN", "hunter2")',
        'get(url, headers={"Authorization": "Bearer hunter2"})',
        'get(url, headers={"X-Api-Key": "hunter2"})',
        'get(url, auth=("ann", "hunter2"))',
        'spark.read.option("password", "hunter2").load()',
        'load("hf_' + "hunter2" * 5 + '")',
    ],
)
def test_secrets_are_masked(line):
    assert "hunter2" not in masked(line) and "***" in masked(line)
    assert masked(masked(line)) == masked(line)


@pytest.mark.parametrize(
    "line",
    [
        'TfidfVectorizer(token_pattern=r"\\w+", tokenizer="nltk")',
        'X = df[["password", "token", "email"]]',
        "connect(user=user, password=settings.password, token=os.environ['T'])",
        'read_csv("https://example.com:8080/a.csv")',
        'read_hdf(path, key="orders")',
        'df[df["token"] == "a"]',
        'Filter(lowpass="butter")',
        "`token`: 12 rows",
    ],
)
def test_ordinary_code_is_left_alone(line):
    assert masked(line) == line


@settings(derandomize=True, max_examples=50, database=None, deadline=None)
@given(st.text("abc:/@&; é", min_size=1))
def test_offsets_follow_the_masking(secret):
    line = f'fit(read(password="{secret}"), y_train)'
    assert masked(line)[masked_offset(line, line.index("y_train")) :] == "y_train)"
