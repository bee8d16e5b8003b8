"""Progress as a bar in a terminal or a notebook, or else as a line in the log each minute."""

import time
from typing import NoReturn

from tqdm.auto import tqdm

from slowsight.engines.base import Progress
from slowsight.logs import log

_LOG_SECONDS = 60.0


class ProgressDisplay:
    """An engine's ``on_progress``. With ``bars``, it draws one where standard error is a terminal or a notebook."""

    def __init__(self, bars: bool) -> None:
        self._bars = bars
        self._bar: tqdm[NoReturn] | None = None
        self._last_logged = 0.0

    def __call__(self, progress: Progress) -> None:
        label, done, total, ended = progress
        if self._bar is None:
            hidden = None if self._bars else True
            self._bar = tqdm(desc=label, total=total, unit="task", leave=False, disable=hidden, delay=0.5)
            self._last_logged = time.monotonic()
        elif not self._bar.disable:
            self._bar.update(done - self._bar.n)
        elif not ended and time.monotonic() - self._last_logged >= _LOG_SECONDS:
            self._last_logged = time.monotonic()
            log.info("%s: %s tasks done.", label, f"{done:,} of {total:,}" if total else f"{done:,}")
        if ended:
            self._bar.close()
            self._bar = None
