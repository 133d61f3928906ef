import gzip
import json
import random
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import leakcheck
from leakcheck.data.overlap.copy_finder import CopyFinder
from leakcheck.data.overlap.overlap_records import Corpus


def places(*sides, **options):
    return [tuple(map(str, pair[:2])) for pair in leakcheck.overlap(*sides, **options).pairs]


def save_to_disk(frame, name):
    """As Hugging Face's `datasets` does: shards in Arrow's streaming format."""
    Path(name).mkdir(parents=True)
    Path(name, "state.json").write_text("{}")
    table = pa.Table.from_pandas(frame)
    for number, shard in enumerate([table[:5], table[5:]]):
        with pa.ipc.new_stream(f"{name}/data-0000{number}-of-00002.arrow", table.schema) as out:
            out.write(shard)


WRITERS = {
    "a.csv": lambda frame, name: frame.to_csv(name),
    "one.csv": lambda frame, name: frame[["blurb"]].to_csv(name, index=False),
    "a.tsv.gz": lambda frame, name: frame.to_csv(name, sep="\t", index=False),
    "b.csv": lambda frame, name: frame.to_csv(name, sep=";", index=False, encoding="utf-16"),
    "a.parquet": pd.DataFrame.to_parquet,
    "a.feather": pd.DataFrame.to_feather,
    "a.xlsx": lambda frame, name: frame.to_excel(name, index=False),
    "a.json": lambda frame, name: frame.to_json(name, orient="records", indent=1),
    "columns.json": pd.DataFrame.to_json,
    "lines.json": lambda frame, name: frame.to_json(name, orient="records", lines=True),
    "a.txt": lambda frame, name: Path(name).write_text("\r\n".join(frame["blurb"].fillna(""))),
    "a.txt.gz": lambda f, name: Path(name).write_bytes(
        gzip.compress("\n".join(f["blurb"].fillna("")).encode())
    ),
    "saved": save_to_disk,
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_same_rows(jsonl, prose, name):
    texts = prose(50)
    frame = pd.DataFrame({"id": range(50), "blurb": [None, *texts[1:]], "label": ["a", "b"] * 25})
    WRITERS[name](frame, name)
    held_out = jsonl("test.jsonl", [{"question": text} for text in [*prose(5, 1), texts[7]]])
    assert places(name, held_out) == [("test.jsonl:6", f"{name}:8")]


def turns(asked, answer, role="role", content="content", answering="assistant"):
    said = {"system": "Be brief and kind.", "user": asked, answering: answer}
    return [{role: name, content: text} for name, text in said.items()]


RECORDS = {
    "messages": lambda q, a: {"messages": turns(q, a)},
    "sharegpt": lambda q, a: {"id": "x", "conversations": turns(q, a, "from", "value", "gpt")},
    "parts": lambda q, a: {"messages": turns(*([{"type": "text", "text": t}] for t in (q, a)))},
    "serialised": lambda q, a: {"messages": json.dumps(turns(q, a))},
    "alpaca": lambda q, a: {"instruction": q, "input": "", "output": a},
    "completion": lambda q, a: {"prompt": q, "completion": a},
}


@pytest.mark.parametrize("shape", RECORDS)
def test_a_record_is_known_by_its_prompt_and_sought_everywhere(copies_of, prose, shape):
    asked, answers, fresh = prose(40), prose(40, 1), prose(9, 2)
    training = list(map(RECORDS[shape], asked, answers))
    held_out = [(asked[3], fresh[0]), (fresh[1], answers[4]), (answers[5], fresh[2])]
    found = copies_of(training, [{"messages": turns(*each)} for each in held_out])
    assert (found.keys(), found[1]) == ({1, 3}, "identical")


def test_named_columns(copies_of, prose):
    texts = prose(30)
    training = [{"text": a, "note": b} for a, b in zip(texts[:10], texts[10:20], strict=True)]
    held_out = [{"text": texts[20], "remark": texts[12]}, {"text": texts[0], "remark": texts[21]}]
    assert list(copies_of(training, held_out)) == [2]
    assert list(copies_of(training, held_out, column=["note", "remark"])) == [1]
    with pytest.raises(
        leakcheck.InputError, match="unknown column `remrak`; did you mean `remark`"
    ):
        copies_of(training, held_out, column="remrak")


def test_folders_of_texts_and_of_shards(project, jsonl, prose):
    texts = prose(20)
    jsonl("train/part-0.jsonl", texts[:5])
    project.write({"train/part-1.jsonl": json.dumps({"text": texts[5]}) + "\n{broken\n"})
    project.write({"train/README.md": texts[9], "test/pos/a.txt": texts[2], "test/empty.txt": ""})
    project.write({"test/b": texts[3].encode("utf-16"), "test/c.md": texts[9]})
    found = leakcheck.overlap("train", "test")
    assert places("train", "test") == [
        ("test/b", "train/part-0.jsonl:4"),
        ("test/pos/a.txt", "train/part-0.jsonl:3"),
    ]
    assert [str(each.place) for each in found.skipped] == ["train/part-1.jsonl"]


def test_other_files_are_compared_by_their_bytes(project):
    a, b = (random.Random(seed).randbytes(5000) for seed in range(2))
    project.write({"train/a.wav": a, "train/a.txt": "yes", "train/none.wav": b""})
    project.write({"test/x.wav": a, "test/y.wav": b, "test/none.wav": b""})
    assert places("train", "test") == [("test/x.wav", "train/a.wav")]
    assert "labels or captions" in leakcheck.overlap("train", "test").skipped[0].reason


def test_tables_of_image_paths_and_bytes(project, folder, photo):
    folder("data/pictures", map(photo, range(4)))
    names = [f"pictures/{number}.jpg" for number in (0, 1, 9)]
    project.write({"data/train.csv": pd.DataFrame({"file": names, "label": [0, 1, 0]})})
    stored = [{"bytes": Path(f"data/pictures/{n}.jpg").read_bytes(), "path": None} for n in (2, 1)]
    project.write({"test.parquet": pd.DataFrame({"image": stored})})
    assert places("data/train.csv", "test.parquet") == [("test.parquet:2", "data/train.csv:2")]
    (missing,) = leakcheck.overlap("data/train.csv", "test.parquet").skipped
    assert (missing.place.row, missing.reason) == (3, "the file in `file` was not found")
    photo(2).save("data/pictures/9.jpg")  # the cache must notice, though no table has changed
    assert len(places("data/train.csv", "test.parquet")) == 2


def test_files_outside_the_bounds_are_not_read(project, folder, photo):
    folder("outside", [photo(0)])
    folder("inside/test", [photo(0)])
    folder("inside/train", [photo(1)])
    Path("inside/train/link.jpg").symlink_to(project.root / "outside/0.jpg")
    finder = CopyFinder(may_read=lambda path: "outside" not in path.resolve().parts[-2:])
    found = finder.between(Corpus((Path("inside/train"),)), Corpus((Path("inside/test"),)))
    assert (found.pairs, found.exit_status) == ((), 2)


@pytest.mark.parametrize("copied", [1, 30])
@pytest.mark.parametrize("names", ["abcd", "wxyz"])
def test_rows_of_numbers(project, copied, names):
    values = np.random.default_rng(0).normal(size=(400, 4))
    train = pd.DataFrame(values[:300], columns=list("abcd"))
    test = pd.DataFrame(values[300 - copied :], columns=list(names))
    project.write({"train.parquet": train, "test.parquet": test})
    expected = [
        (f"test.parquet:{n}", f"train.parquet:{300 - copied + n}") for n in range(1, copied + 1)
    ]
    assert places("train.parquet", "test.parquet") == expected


def test_rows_of_few_values_are_equal_by_chance(project):
    frame = pd.DataFrame(np.random.default_rng(0).integers(0, 3, (400, 3)), columns=list("abc"))
    project.write({"train.csv": frame[:300], "test.csv": frame[300:]})
    found = leakcheck.overlap("train.csv", "test.csv")
    assert (found.pairs, found.equal_by_chance) == ((), 100)


@pytest.mark.parametrize(
    ("training", "message"),
    [
        ("absent.csv", "absent.csv: no such file or folder"),
        ("hollow", "hollow: there is nothing in it to compare"),
        ("header.csv", "header.csv: cannot be read: it has no rows"),
        ("splits", "holds several splits; name one of its folders: train"),
        ("pictures", "pictures holds images, but test.jsonl holds texts"),
        ("pointer.jsonl", "only its Git LFS pointer is here"),
    ],
)
def test_what_cannot_be_compared_is_an_error(project, jsonl, folder, photo, training, message):
    project.write(
        {"hollow/.keep": "", "header.csv": "text,label\n", "splits/train/state.json": "{}"}
    )
    project.write({"splits/dataset_dict.json": "{}", "pointer.jsonl": "version https://git-lfs\n"})
    folder("pictures", [photo(0)])
    outcome = project.cli("overlap", training, jsonl("test.jsonl", ["one two three"]))
    assert (outcome.status, outcome.out) == (2, "")
    assert message in outcome.err


def test_blank_lines_are_no_texts_but_keep_their_numbers(project, prose):
    first, second = prose(2)
    project.write({"train.txt": second, "test.txt": f"{first}\n \n{second}\n\n".encode()})
    found = leakcheck.overlap("train.txt", "test.txt")
    assert (found.held_out.items, found.pairs[0].held_out.row) == ({"text": 2}, 3)
