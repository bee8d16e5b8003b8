"""Giving freed memory back to the system."""

import ctypes
from contextlib import suppress


def release_freed_memory() -> None:
    """glibc keeps what a thread has freed for that thread, although the next large work may run in another."""
    with suppress(AttributeError, OSError, TypeError):
        ctypes.CDLL(None).malloc_trim(0)
