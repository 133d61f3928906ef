"""What the interpreter needs from the project. It opens no file itself."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from leakcheck.core.places import Located, Skipped

if TYPE_CHECKING:
    from leakcheck.project.code import CodeFile
    from leakcheck.project.ploomber_tasks import PloomberTask


class Files(Protocol):
    root: Path

    def code(self, path: Path) -> CodeFile | None:
        """A script or notebook, parsed once. None if it cannot be read."""

    def version(self, path: Path) -> bytes | None:
        """A digest of the bytes that `code` or `document` read. None if they cannot be had."""

    def damage(self, path: Path) -> list[Skipped]:
        """What `code` could not read of a file."""

    def is_sifted(self, entry: Path) -> bool:
        """Whether its project is so large that only what can lead to a model is followed."""

    def idle(self, entry: Path) -> frozenset[str]:
        """Names of its top-level functions and classes that cannot lead to a model."""

    def may_use_ml_library(self, entry: Path) -> bool:
        """False only for one that is sifted, if nothing that its code names leads to one."""

    def module(self, dotted: str, importer: Path, level: int = 0) -> Path | None:
        """The project's module, `__init__.py` or package folder of that name, nearest first."""

    def locate(self, written: str, near: Path, *, writing: bool = False) -> Located | None:
        """The file or folder that code in `near` names so. None if it is out of bounds."""

    def matching(self, pattern: str, near: Path) -> list[str]:
        """The paths that a glob gives, spelt as it is. None lies behind a link out of bounds."""

    def project_of(self, path: Path) -> Path:
        """The folder of the project that a file belongs to, where the root holds several."""

    def command_lines(self, script: Path) -> list[tuple[str, ...]]:
        """The arguments with which the project's pipelines and shell scripts run it."""

    def examples(self, script: Path) -> list[tuple[str, ...]]:
        """The arguments with which the nearest README shows it."""

    def tasks(self, script: Path) -> list[PloomberTask]:
        """The tasks of a pipeline file that run it, or functions of it."""

    def leading_comments(self, path: Path) -> str:
        """Those of a YAML file that `locate` has found."""

    def mentioning(self, pattern: str, near: Path) -> list[Path]:
        """The scripts of that file's project in whose text the expression is found."""

    def are_copies(self, first: Path, second: Path) -> bool:
        """Whether two files that `locate` has found hold the same bytes."""

    def document(self, path: Path) -> Any:
        """A small JSON, YAML, TOML or INI file as plain data. None if it cannot be read."""


# The project's table for which the profile takes an absent path, if there is one.
Profiled = Callable[[Path], Path | None]
# A table's column names with their `Column.dtype`, given pandas' read options. None if unknown.
Headers = Callable[[Path, Mapping[str, Any]], Sequence[tuple[str, str | None]] | None]
