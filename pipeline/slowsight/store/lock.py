"""One writer at a time, by a lease that needs only exclusive creation of a file.

Each holder takes the next *turn* by creating ``records/lock/<turn>.json``, which one contender alone can do.
The highest turn holds the store, so a holder that was presumed dead finds out before it commits anything.
"""

import logging
import os
import socket
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import psutil

from slowsight.errors import DamagedStoreError, StoreBusyError
from slowsight.store.files import Files

log = logging.getLogger(__name__)

LEASE_SECONDS = 120.0
_FOLDER = "records/lock"


def _pid_space() -> str:
    """Tells apart machines and containers that share a host name but not their process ids."""
    with suppress(OSError):
        return Path("/proc/sys/kernel/random/boot_id").read_text().strip() + str(Path("/proc/self/ns/pid").readlink())
    return socket.gethostname()


def _started(pid: int) -> float | None:
    """When a process began, counted from boot so that setting the clock changes nothing. None if it has ended."""
    try:
        process = psutil.Process(pid)
        return None if process.status() == psutil.STATUS_ZOMBIE else process.create_time() - psutil.boot_time()
    except psutil.NoSuchProcess:
        return None


class Lock:
    """Holds the store from entry to exit, renewing the lease in the background."""

    def __init__(self, files: Files, *, wait: bool = False, lease: float = LEASE_SECONDS) -> None:
        self._files, self._wait, self._lease = files, wait, lease
        self._turn = 0
        self._released = threading.Event()
        self._renewer = threading.Thread(target=self._renew, name="slowsight-lease", daemon=True)
        self._identity = {
            "host": socket.gethostname(),
            "pid": os.getpid(),
            "pid_space": _pid_space(),
            "started": _started(os.getpid()),
            "since": time.strftime("%Y-%m-%d %H:%M:%S %Z"),
        }

    def __enter__(self) -> Self:
        told = False
        while holder := self._take():
            who = (
                f"{self._files.address} is held by process {holder['pid']} on {holder['host']} since {holder['since']}"
            )
            if not self._wait:
                raise StoreBusyError(
                    f"{who}. Try later, or use --wait. If that run has died on another machine, its lease ends "
                    f"within {max(holder['expires'] - time.time(), 1):.0f} s."
                )
            if not told:
                log.info("%s. Waiting.", who)
            told = True
            time.sleep(0.5)
        self._renewer.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._released.set()
        self._renewer.join()
        with suppress(OSError):  # The lease then ends with this process, or by itself.
            self._files.fs.touch(self._files.path(f"{_FOLDER}/{self._turn}.released"))

    def check(self) -> None:
        """Call before every commit."""
        if self._latest()[0] != self._turn:
            raise StoreBusyError(
                f"This run's lease on {self._files.address} ran out and another run took it, so this one has "
                "stopped. What it had finished is kept."
            )

    def _latest(self) -> tuple[int, bool]:
        """The highest turn, and whether it was released."""
        names = self._files.names(_FOLDER)
        turn = max((int(number) for name in names if (number := name.partition(".")[0]).isdecimal()), default=0)
        return turn, not turn or f"{turn}.released" in names

    def _take(self) -> dict[str, Any] | None:
        """Take the store, or return the claim of the run that holds it."""
        while True:
            turn, released = self._latest()
            holder = None
            with suppress(DamagedStoreError):  # A live holder's next renewal finds that it has lost.
                holder = None if released else self._files.read(f"{_FOLDER}/{turn}.json")
            if holder and self._lives(holder):
                return dict(holder)
            self._turn = turn + 1
            if self._files.create(f"{_FOLDER}/{self._turn}.json", self._claim()) and self._latest() == (
                self._turn,
                False,
            ):
                for name in self._files.names(_FOLDER):
                    if (number := name.partition(".")[0]).isdecimal() and int(number) < self._turn:
                        self._files.remove(f"{_FOLDER}/{name}")
                return None

    def _lives(self, holder: dict[str, Any]) -> bool:
        if holder["pid_space"] == self._identity["pid_space"]:
            started = _started(holder["pid"])
            return started is not None and abs(started - holder["started"]) < 2
        return bool(time.time() < holder["expires"])

    def _claim(self) -> dict[str, Any]:
        return self._identity | {"expires": time.time() + self._lease}

    def _renew(self) -> None:
        while not self._released.wait(self._lease / 6):
            with suppress(OSError):  # Try again soon. If the lease runs out first, `check` says so.
                self._files.write(f"{_FOLDER}/{self._turn}.json", self._claim())
