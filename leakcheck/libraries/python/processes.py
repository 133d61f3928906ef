"""Other programs and native libraries, which may change the files and arrays that they get."""

from __future__ import annotations

import posixpath
import re

from leakcheck.flow.operations import storage
from leakcheck.flow.operations.coercion import tables_in
from leakcheck.flow.running.handlers import attribute, function, method
from leakcheck.flow.running.run import Process, Site
from leakcheck.flow.state.drafts import UnknownStep, unknown_step
from leakcheck.flow.state.strings import HOLE
from leakcheck.flow.state.values import Library, LibraryObject, Unknown, Value, items_of, text_of
from leakcheck.project.launch_files import UNKNOWN_WORD, launches, simple_commands

# They fetch, unpack, move or describe files, and compute nothing from rows.
_CARRIERS = frozenset(
    "7z apt apt-get aws az cd chmod clear cls conda cp curl df du dvc echo export free gcloud "
    "gdown git gsutil gunzip gzip hostname kaggle kill ln ls mkdir mv nvcc nvidia-smi pip pip3 pwd "
    "rm rsync scp sleep tar tensorboard touch unrar unzip wc wget which zip".split()
)


def _word(value: Value) -> str:
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if value == Library("sys.executable"):
        return "python"
    return re.sub(f"{HOLE}\\d*{HOLE}", UNKNOWN_WORD, text_of(value))


@function("subprocess", "run call check_call check_output getoutput Popen")
@function("os", "system popen")
def _run_program(site: Site) -> Value:
    line = " ".join(map(_word, items_of(site.arg(0, "args", "command", "cmd"))))
    reason = "the program that is run here may change the data; do that step in Python"
    mark, result = unknown_step(site.place, reason), Unknown()
    for words in filter(None, simple_commands(line)):
        is_pip = words[1:3] == ["-m", "pip"]
        if not (posixpath.basename(words[0]) in _CARRIERS or is_pip or _ran_script(words, site)):
            result.steps = (mark,)
    if result.steps:
        _may_rewrite(re.split(r"""[\s=<>|;&"']+""", line), mark, site)
    return result


def _ran_script(words: list[str], site: Site) -> bool:
    """Follow it, if it is one of the project's scripts."""
    for script, arguments in launches(" ".join(words)):
        if (located := storage.address_of(script, site).located) and located.exists:
            site.run.run_script(located.path, Process(arguments))
            return True
    return False


def _may_rewrite(words: list[str], mark: UnknownStep, site: Site) -> None:
    """The files that it is given, those that the script has written, and any that it has made."""
    site.run.singletons["program"] = doubt = Unknown()
    doubt.steps = (mark,)
    for word in words:
        if posixpath.splitext(word)[1][1:2].isalpha():
            storage.hand_over(word.rpartition(UNKNOWN_WORD)[2].lstrip("/"), mark, site)


def _changed_natively(site: Site, *values: Value) -> Unknown:
    reason = "native code may change the data that it is given here; do that step in Python"
    mark, result = unknown_step(site.place, reason), Unknown()
    for table in (table for value in values for table in tables_in(value)):
        table.become(table.marked(mark))
    result.steps = (mark,)
    return result


attribute("table", "ctypes")(lambda site: _changed_natively(site, site.table))
method("array", "data_ptr")(lambda site: _changed_natively(site, site.table))
function("numpy", "as_ctypes")(lambda site: _changed_natively(site, *site.args))
function("ctypes", "c_char_p c_wchar_p")(lambda site: site.arg(0))
method("text", "encode")(lambda site: site.text)


@function("ctypes", "CDLL PyDLL WinDLL LoadLibrary")
@function("numpy", "load_library")
def _native_library(site: Site) -> Value:
    return LibraryObject("native", site.name)


@method("native", "*")
def _call_native(site: Site) -> Value:
    result = _changed_natively(site, *site.values)
    _may_rewrite(list(map(_word, site.values)), result.marks[0], site)
    return result
