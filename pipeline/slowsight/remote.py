"""What working over a network takes: many requests at once, and telling its faults from those of the data."""

import errno
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

REQUESTS_AT_ONCE = 32
_LIBRARIES = ("adlfs", "aiobotocore", "aiohttp", "azure", "botocore", "gcsfs", "google", "requests", "s3fs")
_PASSING = ("EBUSY", "EHOSTDOWN", "EHOSTUNREACH", "EIO", "EMFILE", "ENETDOWN", "ENETUNREACH", "EREMOTEIO", "ESTALE")


def is_of_access(error: BaseException) -> bool:
    """Return whether bytes could not be had. Decoders raise OSError too, but with no number, or as FFmpeg's."""
    library = type(error).__module__.partition(".")[0]
    return (
        isinstance(error, PermissionError | FileNotFoundError | ConnectionError | TimeoutError)
        or library in _LIBRARIES
        or (library != "av" and errno.errorcode.get(getattr(error, "errno", 0)) in _PASSING)
        or bool(error.__cause__ and is_of_access(error.__cause__))
    )


def cause_of(error: BaseException) -> str:
    """Return an error's own words, on one line."""
    return " ".join(str(getattr(error, "strerror", None) or error).split()).rstrip(".") or type(error).__name__


def ahead(function: Callable[[T], R], items: Iterable[T], at_once: int = REQUESTS_AT_ONCE) -> Iterator[R]:
    """Map a function that mostly waits, in order, with so many calls under way."""
    if at_once == 1:
        yield from map(function, items)
        return
    pool, pending = ThreadPoolExecutor(at_once, "slowsight-request"), deque[Future[R]]()
    try:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) == at_once:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


@contextmanager
def behind(at_once: int = REQUESTS_AT_ONCE) -> Iterator[Callable[[Callable[[], object]], object]]:
    """Give a function that starts a call without waiting for it. All have ended, or one raised, when the block ends."""
    if at_once == 1:
        yield lambda call: call()
        return
    pending = deque[Future[object]]()

    def start(call: Callable[[], object]) -> None:
        while pending and (len(pending) == at_once or pending[0].done()):
            pending.popleft().result()
        pending.append(pool.submit(call))

    with ThreadPoolExecutor(at_once, "slowsight-request") as pool:
        yield start
    for future in pending:
        future.result()
