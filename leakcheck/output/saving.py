"""Write results to files."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from leakcheck.core.atomic import write_text
from leakcheck.core.errors import InputError
from leakcheck.project.discovery import CODE_ENDINGS, TABLE_ENDINGS

if TYPE_CHECKING:
    from leakcheck.engine.result import Result


def write_output(path: Path, text: str) -> None:
    if path.name.lower().endswith((*CODE_ENDINGS, *TABLE_ENDINGS)) and path.exists():
        raise InputError(f"--output {path} would overwrite code or data")
    write_text(path, text)


def write_reports(result: Result, folder: Path) -> None:
    from leakcheck.output import html, json

    report = json.document(result, fixes=True)
    write_text(folder / "report.json", json.dump(report))
    write_text(folder / "report.html", html.page(report))
