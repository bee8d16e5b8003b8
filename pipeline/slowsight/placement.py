"""From settings to a running engine, and from a task's request for a device to the device itself."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any

from slowsight.engines import choice, gpu
from slowsight.engines.base import Engine, OnProgress
from slowsight.engines.preflight import Needs, no_gpu
from slowsight.hierarchy.device import HOST, Device
from slowsight.settings.engine import EngineSettings

_BYTES_PER_PIXEL = 1024  # A generous bound on all that a layer holds at once.
_MEMORY_SHARE = 8  # Several threads may share a GPU.


@contextmanager
def started(
    settings: EngineSettings,
    store_file: str | None = None,
    client: Any = None,
    on_progress: OnProgress | None = None,
    source_files: Sequence[str] = (),
) -> Iterator[Engine]:
    """Give the engine, once its workers have shown that they can read ``store_file`` and the ``source_files``."""
    choice.check("client" if client else settings.engine, settings.device)
    needs = Needs(store_file, settings.device, settings.solver, settings.worker_timeout, tuple(source_files))
    tls = settings.tls.given() if settings.tls else None
    with choice.start(client or settings.engine, settings.workers, needs, tls, settings.slurm) as engine:
        engine.on_progress = on_progress
        yield engine


def device_here(wanted: str) -> Device:
    """What ``cpu``, ``gpu`` or ``auto`` means on this worker."""
    if wanted == "cpu":
        return HOST
    if (reason := gpu.absence()) is None:
        return _gpu(*gpu.claim())
    if wanted == "gpu":
        raise no_gpu(reason)
    return HOST


@cache
def _gpu(cupy: Any, number: int) -> Device:
    free, _ = cupy.cuda.Device(number).mem_info
    return Device(cupy.asarray, cupy.asnumpy, block_pixels=min(free // _MEMORY_SHARE // _BYTES_PER_PIXEL, 1 << 23))
