import errno
import os

import pytest

from leakcheck.core.atomic import write_text

OLD = '{"baseline_version": 1}'


@pytest.mark.parametrize(
    ("error", "status"),
    [(OSError(errno.ENOSPC, "No space left on device"), 2), (KeyboardInterrupt(), 130)],
)
@pytest.mark.parametrize(
    "arguments",
    [
        "audit --output-dir out",
        "check --write-baseline out/report.json",
        "check --output out/report.json",
    ],
)
def test_a_failed_write_leaves_the_old_file_whole(project, monkeypatch, error, status, arguments):
    def fail(_):
        raise error

    project.write({"out/report.json": OLD})
    monkeypatch.setattr(os, "fsync", fail)
    assert project.cli(*arguments.split()).status == status
    assert {path.name: path.read_text() for path in (project.root / "out").iterdir()} == {
        "report.json": OLD
    }


def test_a_link_is_replaced_and_its_target_kept(project):
    project.write({"precious.txt": "kept"})
    (project.root / "report.json").symlink_to("precious.txt")
    write_text(project.root / "report.json", "new")
    assert (project.root / "precious.txt").read_text() == "kept"
