"""Ways in which one file of a store comes to harm."""

import errno
import os
from contextlib import contextmanager
from pathlib import Path

import pytest

from slowsight.corpus import models


def flip(path):
    content = bytearray(path.read_bytes() or b"\0")
    content[len(content) // 3] ^= 4
    path.write_bytes(content)


HARMS = {
    "deleted": Path.unlink,
    "emptied": lambda path: path.write_bytes(b""),
    "cut short": lambda path: path.write_bytes(path.read_bytes()[:-30]),
    "an empty object": lambda path: path.write_text("{}"),
    "a list": lambda path: path.write_text("[1]"),
    "null": lambda path: path.write_text("null"),
    "a bit flipped": flip,
}


def harm(path, how):
    HARMS[how](path)
    models._cached.cache_clear()  # As in a new process.


@contextmanager
def full_disk():
    """No file or folder can be made or written, not even an empty one."""

    def refuse(*_, **__):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with pytest.MonkeyPatch.context() as patch:
        for name in ("mkdir", "write_bytes"):
            patch.setattr(Path, name, refuse)
        patch.setattr("fsspec.implementations.local.LocalFileSystem.touch", refuse)
        yield
