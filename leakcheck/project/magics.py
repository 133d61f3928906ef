"""IPython's own syntax, turned into the Python that it runs. Lines keep their numbers."""

from __future__ import annotations

import re
from collections.abc import Callable
from pathlib import PurePosixPath
from typing import NamedTuple

from leakcheck.project.imports import importable_name
from leakcheck.project.logical_lines import Statement

# They run their argument, or their cell's body, as Python.
RUNNING = frozenset({"time", "timeit", "capture", "prun", "lprun", "mprun", "memit", "px"})
# Their cell's body is another language, or is never run.
_FOREIGN = frozenset(
    {
        *("!", "bash", "sh", "shell", "script", "system", "sx", "cmd", "powershell", "fs", "skip"),
        *("html", "javascript", "js", "latex", "markdown", "md", "svg", "sql", "bigquery"),
        *("r", "perl", "ruby", "scala", "julia", "cython", "configure"),
    }
)
_CELL_MAGIC = re.compile(
    r"(?:[ \t]*(?:#.*)?\n)*+[ \t]*(?:%%|%(?=(?:md|sql|sh|scala|fs|r)\b))(\w+|!)(.*)"
)
_COMMAND = re.compile(r"(\w*)[ \t]*((?:(?:-[nrpsflDT][ \t]*\w+|-[qotic])[ \t]+)*)")
_RUN_TARGET = re.compile(r"""(?:^|\s)(?:"([^"]+)"|'([^']+)'|([^\s"'-]\S*))""")
_HELP = re.compile(r"([ \t]*)[\w.*\[\]()]+[ \t]*\?\??[ \t]*")
_PROMPT = re.compile(r"^(?:>>>|\.\.\.|In \[\d*\]:| +\.\.\.:)(?: |$)", re.MULTILINE)


class CellMagic(NamedTuple):
    name: str
    argument: str

    @property
    def is_foreign(self) -> bool:
        return self.name in _FOREIGN

    @property
    def written_file(self) -> str | None:
        """The file that `%%writefile` saves the body to."""
        if self.name not in ("writefile", "file"):
            return None
        return _file_argument(self.argument) or ""


def cell_magic(source: str) -> CellMagic | None:
    found = _CELL_MAGIC.match(source)
    return CellMagic(found[1].lower(), found[2]) if found else None


def without_prompts(source: str) -> str:
    """IPython takes code pasted from a session, prompts and all."""
    return _PROMPT.sub("", source) if source.lstrip().startswith((">>> ", "In [")) else source


def without_help(statement: Statement) -> str | None:
    """What stands for `name?`. None for any other statement."""
    found = _HELP.fullmatch(statement.masked) if "?" in statement.text else None
    return f"{found[1]}pass" if found else None


def as_python(statement: Statement, parses: Callable[[str], bool]) -> str:
    """What stands for a magic or a shell line."""
    text, escape = statement.text, statement.escape
    assert escape
    indent = text[: len(text) - len(text.lstrip(" \t"))]
    lead = text[: escape.end("target")] if escape["target"] else indent
    command = _COMMAND.match(text, escape.end())
    assert command
    name = command[1] if escape["mark"] in ("%", None) else ""
    code = text[command.end() :]
    if name in RUNNING and code.strip():
        # Padding keeps the code in its columns, except for a block, which must start the line.
        filler = "" if escape["target"] else "pass;"
        for line in ((lead + filler).ljust(command.end()) + code, lead + code):
            if parses(line.lstrip()):
                return line
    breaks = "\n" * text.count("\n")
    if escape["target"]:
        return f"{lead}get_ipython().getoutput(){breaks}"
    if name == "run" and (module := module_run(text[command.end(1) :])):
        return f"{indent}from {module} import *{breaks}"
    # A cell magic's line may be less indented than its body.
    return breaks if escape["mark"] == "%%" else f"{indent}pass{breaks}"


def _file_argument(arguments: str) -> str | None:
    found = _RUN_TARGET.search(arguments)
    return found[found.lastindex or 0] if found else None


def module_run(arguments: str) -> str | None:
    """`%run` leaves a file's names behind, as `from file import *` does."""
    path = PurePosixPath((_file_argument(arguments) or "").replace("\\", "/"))
    if not path.name or path.is_absolute():
        return None
    folders = [part for part in path.parent.parts if part != ".."]
    dots = "." * (1 + path.parts.count(".."))
    return dots + ".".join(map(importable_name, [*folders, path.stem]))
