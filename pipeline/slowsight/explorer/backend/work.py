"""Following the work of one thread, and stopping it."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from slowsight.engines.base import OnProgress
from slowsight.engines.threads import cancelled_by
from slowsight.explorer.backend.held import HeldStore


@contextmanager
def followed(store: HeldStore, on_progress: OnProgress, cancelled: threading.Event) -> Iterator[None]:
    """Report the progress of the work in a ``with`` block. Once ``cancelled`` is set, it stops within its task."""
    with store.reporting_to(on_progress), cancelled_by(cancelled):
        yield
