"""A run: holds the store, starts the engine if there is work, takes the stages in turn, and leaves a record."""

import errno
import logging
import platform
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime
from functools import cached_property
from importlib.metadata import version
from typing import Any

from slowsight import placement
from slowsight.corpus import models as catalogue
from slowsight.engines import choice
from slowsight.engines.base import Engine
from slowsight.errors import StoreError
from slowsight.model.fitted import Model
from slowsight.settings.config import Config
from slowsight.settings.fitting import FitSettings
from slowsight.stages import embed
from slowsight.stages import fit as stored_fit
from slowsight.stages.ingest import decode as ingest
from slowsight.stages.ingest.changes import Changes
from slowsight.store.records import Pointer, SourceRecord
from slowsight.store.storage import REPORT, Storage
from slowsight.text import count, some
from slowsight.version import __version__

log = logging.getLogger(__name__)

_LIBRARIES = ("av", "dask", "numpy", "scipy", "zarr")
_COUNTS = ("ingested", "frames_ingested", "unchanged", "failed_before", "embedded", "frames_embedded")


class Run:
    """One command's work on a store. ``record`` is what it did, and is kept under ``records/runs``."""

    def __init__(
        self, store: Storage, command: str, config: Config, client: Any = None, progress: bool = False
    ) -> None:
        self.store, self._config, self._client, self._progress = store, config, client, progress
        choice.check("client" if client else config.engine.engine, config.engine.device)
        self._resources = ExitStack()
        self.record: dict[str, Any] = {
            "command": command,
            "store": store.files.address,
            "outcome": "running",
            "versions": {"slowsight": __version__, "python": platform.python_version()}
            | {name: version(name) for name in _LIBRARIES},
            "settings": config.engine.model_dump(mode="json", exclude={"tls", "slurm"}),
            "model": None,
            "report": None,
            "counts": dict.fromkeys(_COUNTS, 0),
            "timings": {},
            "failed": [],
            "vanished": [],
            "settling": [],
            "misfits": [],
            "warnings": [],
        }

    @contextmanager
    def holding(self, wait: bool) -> Iterator[None]:
        """Hold the store. The record is written at both ends, so a killed run's still says "running"."""
        with _explaining_write_errors(self.store), self.store.writing(wait), self._resources:
            began = datetime.now(UTC)
            name = f"runs/{began:%Y%m%dT%H%M%S.%fZ}-{uuid.uuid4().hex[:4]}"
            self.record["started"] = began.isoformat()
            self.store.commit(name, self.record)
            try:
                with self._timing("total"):
                    yield
            except BaseException as error:
                outcome = "failed" if isinstance(error, Exception) else "interrupted"
                with suppress(OSError, StoreError):
                    self.store.commit(name, self.record | {"outcome": outcome, "error": str(error)})
                raise
            self.record["outcome"] = "done"
            self.store.commit(name, self.record)

    @cached_property
    def engine(self) -> Engine:
        engine = placement.started(self._config.engine, self.store.witness, self._client, self._progress)
        return self._resources.enter_context(engine)

    def ingest(self, changes: Changes) -> None:
        counts = self.record["counts"]
        self.record["settings"] |= self._config.ingest.model_dump(mode="json") | {
            "size": list(changes.shape[:2]),
            "colour": changes.shape[2] == 3,
        }
        self.record |= {"vanished": changes.vanished, "settling": changes.settling}
        counts |= {"unchanged": changes.unchanged, "failed_before": changes.failed_before}
        unreachable = {job.source.name for job in changes.jobs if job.previous and job.previous.unreachable}
        remarks: dict[str, list[str]] = {}

        def done(source: SourceRecord) -> None:
            if source.failure:
                log.warning("Set aside %s: %s.", source.address, source.failure)
                if source.unreachable and source.name in unreachable:
                    counts["failed_before"] += 1
                else:
                    self.record["failed"].append({"source": source.address, "reason": source.failure})
                return
            for clip in source.clips:
                counts["ingested"] += 1
                counts["frames_ingested"] += clip.frames
                for note in clip.notes:
                    remarks.setdefault(note, []).append(clip.name)

        with self._timing("ingest"):
            for record in changes.relocated:
                self.store.commit_source(record)
            if changes.jobs:
                log.info("Reading %s.", count(len(changes.jobs), "source"))
                ingest.ingest(self.store, changes.jobs, self.engine, done)
        for note, names in sorted(remarks.items()):
            self._warn(f"{some(sorted(names))}: {'each ' * (len(names) > 1)}{note}.")
        if changes.barren:
            self._warn(f"No video, image or array was found in {some(changes.barren)}.")
        if changes.settling:
            log.info("Still being recorded, and left for the next run: %s.", some(changes.settling))
        if changes.vanished:
            self._warn(
                f"{count(len(changes.vanished), 'source')} vanished, with stored data kept: {some(changes.vanished)}. "
                "`slowsight remove --vanished` would delete it."
            )

    def fit(self, settings: FitSettings) -> Model:
        self.record["settings"] |= settings.model_dump(mode="json")
        with self._timing("fit"):
            model = stored_fit.fit_in(self.store, settings, self.engine)
        self.record["model"] = model.id
        for note in model.notes:
            self._warn(note)
        return model

    def embed(self, model_id: str | None = None, layer: int = -1) -> None:
        """Embed what is lacking, by default for the newest fit, which is then the current model."""
        pointer, counts = self.store.pointer(), self.record["counts"]
        model = catalogue.load(self.store, catalogue.resolve(self.store, model_id or pointer.next))
        self.record["model"], depth = model.id, model.depth(layer)

        def done(result: embed.Embedded) -> None:
            counts["embedded"] += 1
            counts["frames_embedded"] += result.clip.frames
            if result.misfits:
                self.record["misfits"].append(result.clip.name)

        with self._timing("embed"):
            if clips := embed.pending(self.store, model, depth, self.store.clips()):
                log.info("Embedding %s.", count(len(clips), "clip"))
                embed.embed(self.store, model, depth, clips, self.engine, done)
        if model.id == pointer.next and depth == model.depth(-1):
            self.store.point(Pointer(current=model.id))
        if misfits := sorted(self.record["misfits"]):
            self._warn(
                f"The model fits {count(len(misfits), 'new clip')} much worse than it fitted the held-out footage: "
                f"{some(misfits)}. The certificate does not cover such footage. Consider --refit."
            )

    def report(self, page: Callable[[Storage, Model, Engine], str]) -> None:
        with self._timing("report"):
            html = page(self.store, catalogue.load(self.store, self.record["model"]), self.engine)
            self.store.files.put(REPORT, html.encode())
        self.record["report"] = self.store.files.url(REPORT)

    def _warn(self, message: str) -> None:
        self.record["warnings"].append(message)
        log.warning("%s", message)

    @contextmanager
    def _timing(self, stage: str) -> Iterator[None]:
        began = time.perf_counter()
        try:
            yield
        finally:
            self.record["timings"][stage] = round(time.perf_counter() - began, 3)


@contextmanager
def _explaining_write_errors(store: Storage) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        if not (full or error.errno in (errno.EACCES, errno.EROFS, errno.ENOTDIR)):
            raise
        raise StoreError(
            f"{store.files.address} cannot be written: {error.strerror}. "
            f"{'Make room' if full else 'Check the path and its permissions'} and run again. Finished work is kept."
        ) from error
