"""Ask git what it ignores, without letting the checkout's settings start a program."""

from __future__ import annotations

import os
from pathlib import Path

_SECONDS = 60
# A hook's environment names its own repository, which need not be the one that is asked about.
_OF_A_HOOK = ("GIT_DIR", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY", "GIT_PREFIX")
# A partial clone fetches what it lacks, with a command that its settings choose.
_OFFLINE = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "none", "GIT_OPTIONAL_LOCKS": "0"}


def ignored_under(folder: str) -> frozenset[str] | None:
    """The untracked files and folders that git ignores. None if no repository tracks the folder.

    Where git is missing or refuses, any file may be tracked, so none is ignored.
    """
    above = (Path(folder), *Path(folder).parents)
    top = next((str(path) for path in above if os.path.exists(path / ".git")), None)
    if top is None or (top != folder and _git(top, folder, "check-ignore", ".")):
        return None
    names = _git(top, folder, "ls-files", "-zoi", "--exclude-standard", "--directory").split("\0")
    return frozenset(os.path.normpath(os.path.join(folder, name)) for name in names if name)


def _git(top: str, folder: str, *arguments: str) -> str:
    """What it prints, or nothing if it fails."""
    import shutil
    import subprocess

    program = shutil.which("git")
    if not program or not os.path.isabs(program):  # else the checkout could supply it
        return ""
    environment = {name: value for name, value in os.environ.items() if name not in _OF_A_HOOK}
    try:
        done = subprocess.run(
            [program, "-C", folder, f"--work-tree={top}", "-c", "core.fsmonitor=", *arguments],
            env=environment | _OFFLINE,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_SECONDS,
            check=True,
        )
    except (OSError, subprocess.SubprocessError):
        return ""
    return os.fsdecode(done.stdout)
