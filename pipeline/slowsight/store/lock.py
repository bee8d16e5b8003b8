"""One writer at a time, by a lease that needs only exclusive creation of a file.

Each holder takes the next *turn* by creating ``records/lock/<turn>.json``, which one contender alone can do.
The highest turn holds the store, so a holder that was presumed dead finds out before it commits anything.
"""

import os
import socket
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import psutil
from pydantic import BaseModel, ValidationError

from slowsight.atomic import is_disk_full
from slowsight.errors import StoreBusyError
from slowsight.logs import log
from slowsight.store.files import Files
from slowsight.store.kinds import LOCK, is_ours

LEASE_SECONDS = 120.0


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
    except (psutil.NoSuchProcess, ValueError, OverflowError):
        return None


class _Claim(BaseModel):
    host: str
    pid: int
    pid_space: str
    started: float
    since: str
    expires: float


class Lock:
    """Holds the store from entry to exit, renewing the lease in the background.

    A full disk has no room for a claim. A run that is ``only_deleting`` then goes on without one, if no other run
    holds the store. Before each deletion it tries again to make its claim, and stops if another run has made one.
    """

    def __init__(
        self, files: Files, *, wait: bool = False, only_deleting: bool = False, lease: float = LEASE_SECONDS
    ) -> None:
        self._files, self._wait, self._only_deleting, self._lease = files, wait, only_deleting, lease
        self._turn, self._claimed = 0, False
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
            who = f"{self._files.address} is held by process {holder.pid} on {holder.host} since {holder.since}"
            if not self._wait:
                raise StoreBusyError(
                    f"{who}. Try later, or use --wait. If that run has died on another machine, its lease ends "
                    f"within {max(holder.expires - time.time(), 1):.0f} s."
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
        if self._claimed:
            # The empty file can be made on a full disk. The expired claim still frees the store if that file is lost.
            with suppress(OSError):
                self._files.fs.touch(self._files.path(f"{LOCK}/{self._turn}.released"))
            with suppress(OSError):
                self._files.write(f"{LOCK}/{self._turn}.json", self._identity | {"pid_space": "", "expires": 0})

    def check(self) -> None:
        """Call before every commit."""
        latest = self._latest()[0]
        held = latest == self._turn if self._claimed else latest < self._turn and self._make_claim()
        if not held:
            raise StoreBusyError(
                f"This run's lease on {self._files.address} ran out and another run took it, so this one has "
                "stopped. What it had finished is kept."
            )

    def _turns(self) -> dict[str, int]:
        """Return the turn of each of the lock's files."""
        paths = (f"{LOCK}/{name}" for name in self._files.names(LOCK))
        return {path: int(Path(path).stem) for path in paths if is_ours(path)}

    def _latest(self) -> tuple[int, bool]:
        """Return the highest turn, and whether it was released."""
        turn = max((turns := self._turns()).values(), default=0)
        return turn, not turn or f"{LOCK}/{turn}.released" in turns

    def _take(self) -> _Claim | None:
        """Take the store, or return the claim of the run that holds it."""
        while True:
            turn, released = self._latest()
            # A damaged claim holds nothing. If its run is alive, that run stops at its next commit.
            with suppress(ValidationError):
                holder = None if released else _Claim.model_validate(self._files.read_object(f"{LOCK}/{turn}.json"))
                if holder and self._lives(holder):
                    return holder
            self._turn = turn + 1
            if self._make_claim():
                return None

    def _make_claim(self) -> bool:
        """Claim this run's turn. Return False if another run took it first."""
        try:
            created = self._files.create(f"{LOCK}/{self._turn}.json", self._claim())
        except OSError as error:
            if self._only_deleting and is_disk_full(error):
                return True
            raise
        self._claimed = created and self._latest() == (self._turn, False)
        if self._claimed:
            self._files.remove([path for path, turn in self._turns().items() if turn < self._turn])
        return self._claimed

    def _lives(self, holder: _Claim) -> bool:
        if holder.pid_space == self._identity["pid_space"]:
            started = _started(holder.pid)
            return started is not None and abs(started - holder.started) < 2
        return time.time() < holder.expires

    def _claim(self) -> dict[str, Any]:
        return self._identity | {"expires": time.time() + self._lease}

    def _renew(self) -> None:
        while not self._released.wait(self._lease / 6):
            if self._claimed:
                with suppress(OSError):  # Try again soon. If the lease runs out first, `check` says so.
                    self._files.write(f"{LOCK}/{self._turn}.json", self._claim())
