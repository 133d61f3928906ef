"""Where reading may go, and where one project ends under a root that holds several."""

from __future__ import annotations

import os
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from leakcheck.core.store_paths import StorePath

_PROJECT_MARKERS = (
    *("pyproject.toml", "setup.py", "setup.cfg", "leakcheck.toml", "dvc.yaml", "MLproject"),
    *(".git", "requirements.txt", "environment.yml", "Pipfile", "README.md", "data"),
)
# Parts of a project, which often have a README or a `data` package of their own.
_PART_NAMES = frozenset(
    {
        *("src", "source", "code", "lib", "app", "api", "scripts", "script", "bin", "tools"),
        *("notebooks", "notebook", "nbs", "data", "models", "model", "features", "utils", "tests"),
        *("pipeline", "pipelines", "stages", "steps", "components", "experiments", "training"),
    }
)


def resolved(path: Path) -> Path:
    """Unlike `Path.resolve`, this takes a link loop as it stands."""
    return path if isinstance(path, StorePath) else Path(os.path.realpath(path))


def is_under(path: Path, folder: Path) -> bool:
    """`Path.is_relative_to`, several times faster."""
    return path.parts[: len(folder.parts)] == folder.parts


class Bounds:
    """The root, the named paths and the data folder, all with links resolved."""

    def __init__(self, root: Path, others: Sequence[Path]) -> None:
        self.root = root
        self.tops = [root, *(path for path in others if not path.is_relative_to(root))]
        self._prefixes = tuple(os.path.join(top, "") for top in self.tops)
        self._above: dict[Path, list[Path]] = {}
        self._projects: dict[Path, Path] = {}
        self._is_project = cache(_is_project)
        self._real_folder = cache(os.path.realpath)

    def real(self, path: Path | str) -> str:
        """`os.path.realpath`, which looks at each folder once."""
        folder, name = os.path.split(path)
        if name in ("", ".", "..") or os.path.islink(path):
            return os.path.realpath(path)
        return os.path.join(self._real_folder(folder), name)

    def may_read(self, path: Path | str) -> bool:
        return self.holds(self.real(path))

    def holds(self, path: Path | str) -> bool:
        """By the path's text alone."""
        return os.path.join(path, "").startswith(self._prefixes)

    def folders_above(self, file: Path) -> list[Path]:
        """The file's folder, then its parents as far as they are within bounds."""
        folder = file.parent
        if folder not in self._above:
            self._above[folder] = [folder, *filter(self.holds, folder.parents)]
        return self._above[folder]

    def project_of(self, file: Path) -> Path:
        """The folder from which the file is most likely run."""
        if file.parent not in self._projects:
            above = self.folders_above(file)
            self._projects[file.parent] = next(filter(self._is_project, above[:-1]), above[-1])
        return self._projects[file.parent]


def _is_project(folder: Path) -> bool:
    try:
        names = [] if is_part(folder) else os.listdir(folder)
    except OSError:
        return False
    return any(name in _PROJECT_MARKERS or name.endswith((".ipynb", ".csv")) for name in names)


def is_part(folder: Path) -> bool:
    """Whether it is plainly a piece of the project above it."""
    return folder.name.lower() in _PART_NAMES or os.path.exists(folder / "__init__.py")
