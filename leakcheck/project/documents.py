"""Settings files that the project's code loads, as plain data."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

from leakcheck.project.overlay import DISK, Overlay

QUERY_ENDING = ".sql"
DOCUMENT_ENDINGS = (".json", ".yaml", ".yml", ".toml", ".ini", ".cfg", ".conf", QUERY_ENDING)
MAX_DOCUMENT_BYTES = 1_000_000
MAX_DOCUMENT_VALUES = 200_000
MAX_DOCUMENT_DEPTH = 50


def read_document(path: Path, overlay: Overlay = DISK) -> Any:
    """None if the file is absent, or if `parse_document` gives that."""
    try:
        data = overlay.read(path, MAX_DOCUMENT_BYTES + 1) if overlay.is_file(path) else None
    except OSError:
        return None
    return None if data is None else parse_document(path, data)


@lru_cache(256)  # the editor checks the same settings again at each key
def parse_document(path: Path, data: bytes) -> Any:
    """None if it is malformed or past a limit. An INI file gives its sections."""
    if len(data) > MAX_DOCUMENT_BYTES:
        return None
    try:
        document = _PARSERS.get(path.suffix.lower(), _yaml)(data)
    except (ValueError, RecursionError):
        return None
    return document if _is_small(document) else None


def document_bytes(path: Path, overlay: Overlay = DISK) -> bytes | None:
    try:
        return overlay.read(path, MAX_DOCUMENT_BYTES)
    except OSError:
        return None


def looked_up(document: object, *keys: str) -> object:
    """What lies under these keys and positions. None if nothing does."""
    for key in keys:
        if isinstance(document, list) and key.isdecimal() and int(key) < len(document):
            document = document[int(key)]
        else:
            document = document.get(key) if isinstance(document, dict) else None
    return document


def mapping_in(document: object, *keys: str) -> Mapping[str, object]:
    found = looked_up(document, *keys)
    return {str(key): item for key, item in found.items()} if isinstance(found, dict) else {}


def _toml(data: bytes) -> Any:
    import tomllib

    return tomllib.loads(data.decode("utf-8-sig"))


def _ini(data: bytes) -> Any:
    import configparser

    parser = configparser.ConfigParser(interpolation=None, strict=False)
    try:
        parser.read_string(data.decode("utf-8-sig"))
    except configparser.Error as error:
        raise ValueError(error) from error
    return {name: dict(section) for name, section in parser.items()}


def _yaml(data: bytes) -> Any:
    import yaml

    try:
        loader = yaml.SafeLoader(data)
        node = loader.get_single_node()
        # Merge keys multiply while values are built, so the nodes are counted first.
        if node is None or not _is_small(node, lambda item: getattr(item, "value", item)):
            return None
        return loader.construct_document(node)
    # A value that does not fit its tag, such as `!!bool maybe`, escapes as one of the others.
    except (yaml.YAMLError, LookupError, AttributeError, TypeError) as error:
        raise ValueError(error) from error


def _is_small(document: Any, content: Callable[[Any], Any] = lambda item: item) -> bool:
    """Aliases count each time that they appear, so bombs and cycles fail."""
    level = [document]
    total = 0
    for _ in range(MAX_DOCUMENT_DEPTH):
        below: list[Any] = []
        for item in map(content, level):
            if isinstance(item, dict | list | tuple):
                total += len(item)
                if total > MAX_DOCUMENT_VALUES:
                    return False
                below += item.values() if isinstance(item, dict) else item
        if not below:
            return True
        level = below
    return False


_PARSERS: dict[str, Callable[[bytes], Any]] = {
    ".json": json.loads,
    ".toml": _toml,
    ".ini": _ini,
    ".cfg": _ini,
    ".conf": _ini,
}
