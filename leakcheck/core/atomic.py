"""Write a file whole or not at all."""

import os
from pathlib import Path

from leakcheck.core.errors import InputError


def write_text(path: Path, text: str) -> None:
    """A full disk or an interruption leaves the old file as it was. Raises `InputError`.

    A link is replaced, not followed, so a project cannot redirect a report onto another file.
    """
    content = text.encode("utf-8", "backslashreplace")
    draft = path.parent / f".{path.name}.{os.urandom(4).hex()}.tmp"
    try:
        if path.is_char_device() or path.is_fifo():  # such as /dev/null: not ours to replace
            path.write_bytes(content)
            return
        path.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("xb") as file:
            try:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
                file.close()
                draft.replace(path)
            finally:
                draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error
