"""What a search of the raw text tells about every code file, far faster than parsing."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from functools import cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple

from leakcheck.core.errors import InputError
from leakcheck.project.code_reading import code_bytes, is_notebook
from leakcheck.project.discovery import Listing
from leakcheck.project.documents import DOCUMENT_ENDINGS, document_bytes
from leakcheck.project.imports import importable_name
from leakcheck.project.overlay import Overlay

_DATA_WORDS = (
    *(b"sklearn", b"pandas", b"numpy", b"polars", b"torch", b"tensorflow", b"keras", b"pyspark"),
    *(b"xgboost", b"lightgbm", b"catboost", b"statsmodels", b"imblearn", b"transformers"),
    *(b"load_dataset", b"joblib", b"pyarrow", b"optuna", b"pycaret", b"fastai", b"import csv"),
    *(b".fit(", b".fit_", b"predict", b"accuracy", b"read_csv", b"to_csv", b"_parquet"),
    *(b".train(", b"fine_tune", b"autogluon", b"lightning", b"flaml", b"h2o", b"Trainer("),
    *(b"openai", b"anthropic", b"ollama", b"litellm", b"vllm"),
    b"\0",  # UTF-16 would hide all of these
)
# Code that has a framework call other code, which it need not import.
_WIRING_WORDS = (
    *(b"hydra.main", b"import compose", b"hydra.compose", b"LightningCLI", b"from kedro"),
    *(b"import dagster", b"from dagster", b"sagemaker", b"azure.ai.ml", b"FlowSpec"),
    *(b"log_model(", b"models:/", b"runs:/", b"import kfp", b"from kfp"),
)
_FIT_WORDS = (b".fit", b"train(", b"backward(", b"minimize(", b"gradient", b"train_on_batch")
_EVALUATION_WORDS = (
    *(b"_split(", b"Split(", b"KFold", b"cross_val", b"SearchCV", b"score(", b"_error("),
    *(b".evaluate(", b"classification_report", b"confusion_matrix", b"accuracy"),
)
_IMPORT = re.compile(rb"import[ \t(]+(?:(?<=\()[^)]{0,5000}|(?:[^\n#;\\]|\\\r?\n)*)")
_FROM = re.compile(rb"from[ \t]+(\.*)([\w.]*)[ \t]+\Z")
_IMPORTED_NAME = re.compile(r"(?:^|,)\s*(?:#.*\s*)*([\w.]+)")
_RUN = re.compile(rb"""%run\b[^\n]*""")
_FILE_ENDING = re.compile(
    rb"\.(?:[ct]sv|parquet|pq|feather|arrow|jsonl?|ndjson|xls[xm]?|np[yz]|pkl|pickle|joblib|sav"
    rb"|h5|hdf5|keras|pth?|ckpt|cbm|ubj|bin|model|data?|txt|ya?ml|toml|ini|cfg|gz|zip"
    rb"|sql|db|sqlite3?)"
    rb"""(?=["'\r\n]|\.(?:gz|bz2|xz|zst|zip)|\Z)"""
)
_NAME_START = re.compile(rb"""["'/\\=\n]|: |- """)
_WRITE = re.compile(rb"""\.to_|write|save|dump|sink_|["'][wax]b?["']""")
_WRITE_CALL = re.compile(
    rb"\.(?:to_(?:csv|parquet|pickle|feather|json|excel|hdf)|write|sink_|dump|save)|\bdump\("
)
_READ = re.compile(rb"read_|scan_|load|genfromtxt")
_COMMAND_LINE_WORDS = (b"add_argument", b"sys.argv", b"@click.", b"typer")
_WRITTEN_BY_HAND = (".toml", ".yaml", ".yml", ".ini", ".cfg", ".sql")
_GIVEN_NAME = "<argument>.csv"  # stands for a table that the command line names
ANY_NAME = "*"  # stands for a name that the code builds
_remembered = lru_cache(8192)  # by the text, for an editor or a fix, which check it again and again


class Import(NamedTuple):
    dotted: str
    level: int


class Mention(NamedTuple):
    """A data or settings file that some text names. Unclear use counts as both kinds."""

    name: str  # the base name, in lower case
    reads: bool
    writes: bool


def base_name(name: str) -> str:
    return re.sub(r"\.(?:gz|bz2|xz|zst|zip)$", "", name.lower())


class Survey:
    def __init__(self, listing: Callable[[], Listing], overlay: Overlay) -> None:
        self._overlay = overlay
        self._listing = listing
        self._mentions: dict[Path, frozenset[Mention]] = {}
        self._known: dict[Path, bytes | None] = {}

    def start_from(self, other: Survey) -> None:
        """It reads only what its overlay holds. The rest is as the other found it."""
        self._known = {p: text for p, text in other.texts.items() if p not in self._overlay.files}

    @cached_property
    def texts(self) -> dict[Path, bytes | None]:
        """Each code file's code. None where it cannot be read."""
        paths = self._listing().code
        return {path: self._known.get(path) or _code_text(path, self._overlay) for path in paths}

    @cached_property
    def code_folders(self) -> set[Path]:
        folders = {path.parent for path in self._listing().code}
        return folders | {above for folder in folders for above in folder.parents}

    def is_data_like(self, path: Path) -> bool:
        """Unreadable files count, so that they are reported."""
        text = self.texts.get(path)
        return text is None or _has_any(text, _DATA_WORDS) or self.is_wiring(path)

    def is_wiring(self, path: Path) -> bool:
        return _has_any(self.texts.get(path), _WIRING_WORDS)

    def may_evaluate(self, path: Path) -> bool:
        return _has_any(self.texts.get(path), _EVALUATION_WORDS)

    def may_fit(self, path: Path) -> bool:
        return _has_any(self.texts.get(path), _FIT_WORDS)

    def may_write(self, path: Path) -> bool:
        """A table or a settings file counts, since to its readers it is as if just written."""
        return path not in self.texts or bool(_WRITE_CALL.search(self.texts[path] or b""))

    def shows_split(self, path: Path) -> bool:
        return b"= train_test_split(" in (self.texts.get(path) or b"")

    def imports(self, path: Path) -> Collection[Import]:
        """Everything that may be a module: `from a import b` gives `a` and `a.b`."""
        return _imports_in(self.texts.get(path) or b"")

    def may_import(self, module: Path) -> list[Path]:
        """The files with an import that has the module's name in it."""
        name = module.parent.name if module.stem == "__init__" else module.stem
        found = self._importing.get(importable_name(name), [])
        if module.stem == "__init__":  # `from . import name`
            found = found + [path for path in self.texts if path.parent == module.parent]
        return found

    @cached_property
    def _importing(self) -> dict[str, list[Path]]:
        index = defaultdict(list)
        for path, text in self.texts.items():
            for word in _words_of_imports(text or b""):
                index[word].append(path)
        return index

    def mentions(self, path: Path) -> frozenset[Mention]:
        if path not in self._mentions:
            is_code = path in self.texts
            text = self.texts[path] if is_code else _document_text(path, self._overlay)
            self._mentions[path] = _mentions_in(text or b"", is_code)
        return self._mentions[path]

    @cached_property
    def _mentioning(self) -> dict[str, list[tuple[Path, Mention]]]:
        """For each file name, the code and the settings files that name it."""
        index = defaultdict(list)
        for path, text in self.texts.items():
            if text and is_unit_test(path, text):  # they name files that they make up
                continue
            for mention in self.mentions(path):
                index[mention.name].append((path, mention))
        for document in self._listing().others:
            name = os.path.basename(document).lower()
            if name.endswith(DOCUMENT_ENDINGS) and (name in index or name.startswith("config.")):
                for mention in self.mentions(Path(document)):
                    index[mention.name].append((Path(document), mention))
        return dict(index)

    def mentions_like(self, name: str) -> list[tuple[Path, Mention]]:
        """Everywhere that a file of this name may be meant."""
        stem, ending = os.path.splitext(name)
        if not _FILE_ENDING.match(os.fsencode(ending)):  # such as a partitioned folder
            word = re.compile(rb"""["'/]%s["'/]""" % re.escape(os.fsencode(name)), re.IGNORECASE)
            paths = (path for path, text in self.texts.items() if text and word.search(text))
            return [(path, Mention(name, reads=True, writes=True)) for path in paths]
        names = [name, ANY_NAME + ending]
        if stem == ANY_NAME:
            names = [other for other in self._mentioning if other.endswith(ending)]
        return [found for other in names for found in self._mentioning.get(other, ())]

    def writers(self, name: str) -> list[Path]:
        """The files that may have a file of that name written, by a call or as a constant."""
        return [
            path
            for path, mention in self._mentioning.get(base_name(name), [])
            if mention.writes
            and (self.may_write(path) or not _READ.search(self.texts[path] or b""))
        ]


@_remembered
def _has_any(text: bytes | None, words: tuple[bytes, ...]) -> bool:
    return any(map((text or b"").__contains__, words))


@_remembered
def _imports_in(text: bytes) -> tuple[Import, ...]:
    return tuple(_imports(text))


def _imports(text: bytes) -> Iterator[Import]:
    for found in _IMPORT.finditer(text):
        start = found.start()
        names = _IMPORTED_NAME.findall(found[0][6:].decode(errors="replace").strip(" \t("))
        if source := _FROM.search(text, text.rfind(b"\n", 0, start) + 1, start):
            package, level = source[2].decode(), len(source[1])
            yield Import(package, level)
            yield from (Import(f"{package}.{name}".lstrip("."), level) for name in names)
        else:
            yield from (Import(name, 0) for name in names)
    for found in _RUN.finditer(text):
        from leakcheck.project.magics import module_run

        if module := module_run(found[0][4:].decode(errors="replace")):
            yield Import(module.lstrip("."), len(module) - len(module.lstrip(".")))


@_remembered
def _words_of_imports(text: bytes) -> tuple[str, ...]:
    return tuple({word for each in _imports_in(text) for word in each.dotted.split(".")})


@_remembered
def _mentions_in(text: bytes, is_code: bool) -> frozenset[Mention]:
    return frozenset(_mentions(text, is_code))


def is_unit_test(path: Path, text: bytes) -> bool:
    if path.name.startswith("test_"):
        return b"def test_" in text and b"assert" in text
    return path.name == "conftest.py"


def _code_text(path: Path, overlay: Overlay) -> bytes | None:
    try:
        data = code_bytes(path, overlay)
        if not is_notebook(path):
            return data
        from leakcheck.project.notebooks import code_of

        return code_of(data).encode()
    except InputError:
        return None


def _document_text(path: Path, overlay: Overlay) -> bytes | None:
    return document_bytes(path, overlay) if path.name.lower().endswith(DOCUMENT_ENDINGS) else None


def _mentions(text: bytes, is_code: bool) -> Iterator[Mention]:
    reads, writes = b"read_" in text, b".to_" in text
    if is_code and (reads or writes) and _has_any(text, _COMMAND_LINE_WORDS):
        yield Mention(_GIVEN_NAME, reads, writes)
    for ending in _FILE_ENDING.finditer(text):
        start = ending.start()
        before = text[max(start - 300, 0) : start].rpartition(b"\n")[2]
        after = text[ending.end() : ending.end() + 30].partition(b"\n")[0]
        if is_code and not re.match(rb"""(?:\.\w+)?["']""", after):
            continue
        stem = _NAME_START.split(before)[-1].strip().decode(errors="replace")
        if not stem and not re.search(rb"""(?:\+\s*|suffix\()["']\Z""", before):
            continue  # an ending alone, as in a test of a file's type
        is_built = not stem or any(mark in stem for mark in "{}*%$")
        name = (ANY_NAME if is_built else stem) + ending[0].decode()
        reads, writes = bool(_READ.search(before)), bool(_WRITE.search(before + after))
        # Settings are written by hand, unless the line shows otherwise.
        may_write = not reads and not name.endswith(_WRITTEN_BY_HAND)
        yield Mention(base_name(name), reads or not writes, writes or may_write)
