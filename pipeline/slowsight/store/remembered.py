"""Answers to requests that need not be made again, because only this process changes what they ask about."""

import threading
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

T = TypeVar("T")


class Remembered:
    """The contents of some files and the listings of some folders, by their paths."""

    def __init__(self, paths: Iterable[str] = ()) -> None:
        self._paths = frozenset(paths)
        self._answers: dict[str, Any] = {}
        self._changes = dict.fromkeys(self._paths, 0)
        self._lock = threading.Lock()

    def answer(self, path: str, request: Callable[[str], T]) -> T:
        """Return ``request(path)``, or the last answer if this is one of the paths and it has not changed since."""
        if path not in self._paths:
            return request(path)
        with self._lock:
            if path in self._answers:
                known: T = self._answers[path]
                return known
            changes = self._changes[path]
        answer = request(path)
        with self._lock:
            if changes == self._changes[path]:  # Otherwise another thread's write may have come after the request.
                self._answers[path] = answer
        return answer

    def forget(self, changed: str) -> None:
        """Forget a file that was written or deleted, and the folders above it."""
        with self._lock:
            for path in self._paths:
                if f"{changed}/".startswith(f"{path}/"):
                    self._answers.pop(path, None)
                    self._changes[path] += 1
