"""Azure ML's YAML jobs, as commands whose inputs and outputs are paths."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Callable, Iterator
from pathlib import Path

from leakcheck.project.documents import looked_up, mapping_in

MAX_REFERENCES = 8  # from an input to what it stands for
_REFERENCE = re.compile(r"\$\{\{\s*([\w.-]+)\s*\}\}")


def filled(command: str, value_of: Callable[[str, str], str | None]) -> str:
    """`value_of` takes `inputs` or `outputs`, and a name. An optional part needs its value."""

    def word(found: re.Match[str]) -> str:
        side, _, name = found[1].partition(".")
        return shlex.quote(value_of(side, name) or "$")

    line = _REFERENCE.sub(word, " ".join(command.replace("\\\n", " ").split()))
    return re.sub(r"\$\[\[(.*?)\]\]", lambda part: "" if "$" in part[1] else part[1], line)


def commands(file: Path, document: Callable[[Path], object]) -> Iterator[tuple[Path, str]]:
    """Each with the folder of its code. A component has none until a job gives it inputs."""
    top = document(file)
    is_component = "omponent" in str(looked_up(top, "$schema")) or looked_up(top, "version")
    jobs = mapping_in(top, "jobs") or ({} if is_component else {file.stem: top})
    for name, given in jobs.items():
        job = looked_up(given, "trial") or given
        component, home = looked_up(job, "component") or job, file.parent
        if isinstance(component, str):
            path = Path(os.path.normpath(home / component.removeprefix("file:")))
            component, home = document(path), path.parent
        if isinstance(command := looked_up(component, "command"), str):
            ports = _Ports(top, name, given, component, file.parent)
            yield home / str(looked_up(component, "code") or ""), filled(command, ports.value)


class _Ports:
    def __init__(self, top: object, name: str, job: object, component: object, home: Path) -> None:
        self._top = top
        self._name = name
        self._job = job
        self._component = component
        self._home = home

    def value(self, side: str, name: str) -> str | None:
        given = looked_up(self._job, side, name)
        if given is None:
            given = looked_up(self._component, side, name, "default")
        return self._followed(given, ["jobs", self._name, side, name])

    def _followed(self, given: object, keys: list[str]) -> str | None:
        for _ in range(MAX_REFERENCES):
            path = looked_up(given, "path")
            value = path if isinstance(given, dict) else given
            if value is None:  # an output gets a folder of its own
                return "/".join(["azureml", *keys]) if "outputs" in keys else None
            if not (reference := _REFERENCE.fullmatch(str(value))):
                is_local = path is not None and ":" not in str(path)
                return os.path.normpath(self._home / str(path)) if is_local else str(value)
            keys = reference[1].split(".")[1:]
            given = looked_up(self._top, *keys)
        return None
