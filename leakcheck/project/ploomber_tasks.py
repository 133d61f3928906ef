"""Ploomber's `pipeline.yaml`: each task is given its own product and those of the others."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from leakcheck.project.documents import looked_up, mapping_in


class PloomberTask(NamedTuple):
    origin: Path
    file: str  # as it is written; a module is spelt as its file
    function: str | None  # else the whole script or notebook is the task
    arguments: Mapping[str, object]


def is_pipeline(path: str) -> bool:
    name = os.path.basename(path)
    return name.startswith("pipeline.") and name.endswith((".yaml", ".yml"))


def tasks_in(origin: Path, document: object) -> Iterator[PloomberTask]:
    written = looked_up(document, "tasks")
    specs = [each for each in written if looked_up(each, "source")] if type(written) is list else []
    sources = [_source(str(spec["source"])) for spec in specs]
    upstream = {
        spec.get("name") or function or Path(file).stem: spec.get("product")
        for spec, (file, function) in zip(specs, sources, strict=True)
    }
    for spec, (file, function) in zip(specs, sources, strict=True):
        given = {"upstream": upstream, "product": spec.get("product")}
        yield PloomberTask(origin, file, function, {**mapping_in(spec, "params"), **given})


def _source(text: str) -> tuple[str, str | None]:
    module, _, last = text.rpartition(".")
    is_file = "/" in text or last in ("py", "ipynb", "sql", "sh", "R", "Rmd", "md")
    return (text, None) if is_file else (module.replace(".", "/") + ".py", last)
