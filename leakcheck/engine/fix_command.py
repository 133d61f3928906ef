"""`check --fix` and `--diff`: take one checked fix after another, in memory, until none is left."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from leakcheck.core.atomic import write_bytes
from leakcheck.core.edits import Fix, Rewrite, composed
from leakcheck.core.errors import InputError
from leakcheck.engine.commands import AnyPath, Options, lint
from leakcheck.engine.fixing import involved
from leakcheck.engine.job import Progress
from leakcheck.engine.result import Result
from leakcheck.facts.findings import Finding
from leakcheck.project.rewriting import StoredChange


class Fixed(NamedTuple):
    before: Result
    after: Result  # of the files as they would then be
    applied: list[tuple[Finding, Fix]]
    files: dict[Path, StoredChange]  # from the first text of each to its last contents
    rewrites: tuple[Rewrite, ...]


def fix_all(paths: Sequence[AnyPath], options: Options, progress: Progress | None) -> Fixed:
    """It ends, since each fix leaves fewer findings. Nothing is written."""
    result = first = lint("check", paths, options, progress)
    applied: list[tuple[Finding, Fix]] = []
    files: dict[Path, StoredChange] = {}
    rewrites: list[Rewrite] = []
    while True:
        # A fix was checked against the files as they were, so it waits if one has just changed.
        touched: set[Path] = set()
        for offers, whole in result.fixes():
            ours = {path for finding, offer in offers for path in involved(finding, offer.fix)}
            if touched.isdisjoint(ours):
                touched |= ours
                applied += ((finding, offer.fix) for finding, offer in offers)
                rewrites += whole.fix.rewrites
                for path, change in whole.files.items():
                    files[path] = files.get(path, change)._replace(new=change.new)
        if not touched:
            return Fixed(first, result, applied, files, composed(rewrites))
        overlay = options.overlay.plus({path: change.new for path, change in files.items()})
        result = lint("check", paths, replace(options, overlay=overlay), progress)


def write_files(files: dict[Path, StoredChange]) -> None:
    """None is written if one is read-only, or has been saved since it was read."""
    for path, change in files.items():
        if not os.access(path, os.W_OK) or not path.stat().st_mode & 0o222:
            raise InputError(f"{path} is read-only, so no file was changed")
        if path.read_bytes() != change.old:
            raise InputError(f"{path} changed during the check, so no file was changed")
    for path, change in files.items():
        write_bytes(path, change.new, like=path.stat())
