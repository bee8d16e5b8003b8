"""Replacing a local file whole or not at all, in a way that survives a power cut."""

import errno
import filecmp
import os
import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from slowsight.errors import SettingsError

_DRAFT = re.compile(r"(.*/)?\.([^/]+)\.[0-9a-f]{8}\.partial")
_CANNOT_FLUSH_FOLDERS = (errno.EACCES, errno.EBADF, errno.EINVAL, errno.ENOTSUP)


def draft_of(path: Path) -> Path:
    """Return a new hidden name beside a file, under which to write it."""
    return path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.partial")


def target_of(draft: str) -> str | None:
    """Return the file that a draft was to become, or None if this is not the name of a draft."""
    match = _DRAFT.fullmatch(draft)
    return "".join(match.groups("")) if match else None


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a path to write to, which takes the place of ``path`` once it is whole and on disk."""
    if not path.parent.is_dir():
        raise SettingsError(f"{path} cannot be written: there is no folder {path.parent}.")
    draft = draft_of(path)
    try:
        yield draft
        with draft.open("r+b") as file:
            os.fsync(file.fileno())
        draft.replace(path)
    except BaseException:
        draft.unlink(missing_ok=True)
        raise
    flush_folder(path.parent)


@contextmanager
def creating(path: Path) -> Iterator[Path]:
    """Give a path to write to, which becomes ``path`` once it is whole. Raise if anything else has that name by then.

    A task that runs again may find the same bytes there, which it wrote itself.
    """
    with replacing(path) as draft:
        yield draft
        path.touch(exist_ok=path.is_file() and filecmp.cmp(draft, path, shallow=False))


def flush_folder(folder: Path) -> None:
    """Put a folder's list of names on disk. Windows and some network file systems offer no way to do that."""
    try:
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
    except OSError as error:
        if error.errno not in _CANNOT_FLUSH_FOLDERS:
            raise


def is_disk_full(error: OSError) -> bool:
    return error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
