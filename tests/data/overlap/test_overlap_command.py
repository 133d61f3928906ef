import subprocess
import sys
from pathlib import Path

import pytest

import leakcheck
from leakcheck.data.overlap.copy_finder import CopyFinder
from leakcheck.data.overlap.overlap_records import Corpus


@pytest.fixture
def sides(jsonl, prose):
    return jsonl("train.jsonl", prose(30)), jsonl("=test.jsonl", [*prose(3, 1), prose(30)[6]])


def test_the_three_formats(project, sides):
    assert project.cli("overlap", *sides)[:2] == (
        1,
        "=test.jsonl:4: error: copy in train.jsonl:7 (identical, similarity 1.00)\n\n1 of 4 "
        "held-out texts (`text`) has a copy among 30 training texts (`text`): 1 identical.\n",
    )
    assert project.cli("overlap", *sides, "--format", "csv").out.splitlines() == [
        "held_out_path,held_out_row,training_path,training_row,kind,similarity",
        "./=test.jsonl,4,train.jsonl,7,identical,1.0",
    ]
    document = project.cli("overlap", *sides, "--format", "json").json
    assert document == leakcheck.overlap(*sides).to_dict()
    assert document["schema_version"] == 1
    assert document["pairs"] == [
        {
            "held_out": {"path": "=test.jsonl", "row": 4},
            "training": {"path": "train.jsonl", "row": 7},
            "kind": "identical",
            "similarity": 1.0,
        }
    ]


def test_no_copy_passes(project, sides, jsonl, prose):
    clean = jsonl("clean.jsonl", prose(5, 2))
    outcome = project.cli("overlap", sides[0], clean)
    assert (outcome.status, outcome.out[:27]) == (0, "No copy of 5 held-out texts")
    leakcheck.overlap(sides[0], clean).assert_clean()
    with pytest.raises(AssertionError, match=r"copy in train\.jsonl:7"):
        leakcheck.overlap(*sides).assert_clean()


def test_the_cache_holds_no_text_and_needs_no_heavy_import(sides, jsonl, prose):
    first = leakcheck.overlap(*sides)
    (entry,) = Path(".leakcheck_cache").glob("table-*")
    assert not any(word in entry.read_text() for word in prose(30)[6].split() if len(word) > 5)
    script = (
        f"import sys, leakcheck; print(leakcheck.overlap(*{sides}));"
        "assert not {'numpy', 'pyarrow', 'PIL'} & set(sys.modules)"
    )
    again = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (again.stdout, again.stderr) == (f"{first}\n", "")
    jsonl(sides[0], prose(5))
    assert leakcheck.overlap(*sides).pairs == ()


def test_progress_is_reported(sides):
    steps = []
    finder = CopyFinder(progress=lambda *step: steps.append(step))
    finder.between(*(Corpus((Path(side),)) for side in sides))
    assert ("files, 30 training texts", 1, 1) in steps
