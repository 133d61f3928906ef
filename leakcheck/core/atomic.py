"""Write a file whole or not at all."""

import os
import re
import stat
from contextlib import suppress
from pathlib import Path

from leakcheck.core.errors import InputError


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode("utf-8", "backslashreplace"))


def write_bytes(
    path: Path, content: bytes, like: os.stat_result | None = None, *, durable: bool = True
) -> None:
    """A full disk or an interruption leaves the old file as it was. Raises `InputError`.

    A link is replaced, not followed, so a project cannot redirect a report onto another file.
    The file gets the permissions of `like`, and its owner if this user may give it away.
    Unless it is `durable`, a power cut may damage it.
    """
    if re.fullmatch(r"\w\w+:", "".join(path.parts[:1])):  # else it would be a folder named `s3:`
        raise InputError("nothing is written to a URL; name a local file or folder")
    draft = path.parent / f".{path.name}.{os.urandom(4).hex()}.tmp"
    try:
        if path.is_char_device() or path.is_fifo():  # such as /dev/null: not ours to replace
            path.write_bytes(content)
            return
        path.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("xb") as file:
            try:
                if like:
                    with suppress(PermissionError, AttributeError):  # Windows has no `chown`
                        os.chown(draft, like.st_uid, like.st_gid)
                    draft.chmod(stat.S_IMODE(like.st_mode))
                file.write(content)
                if durable:
                    file.flush()
                    os.fsync(file.fileno())
                file.close()
                draft.replace(path)
            finally:
                draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error
