"""A store: the front for footage of any size."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

from slowsight.engines.base import Engine
from slowsight.engines.threads import Threads
from slowsight.errors import SettingsError
from slowsight.settings.base import Settings
from slowsight.settings.config import Config
from slowsight.settings.engine import EngineSettings
from slowsight.settings.fitting import FitSettings
from slowsight.settings.ingest import IngestSettings
from slowsight.stages import backgrounds, changes, forecast, models, placement, prune, status, verify
from slowsight.stages.fit import check_memory
from slowsight.stages.runs import Run
from slowsight.store.layout import Layout
from slowsight.store.records import Pointer

if TYPE_CHECKING:  # Each takes long to import, and a nightly run needs none of them.
    import pandas as pd
    import xarray as xr

    from slowsight.estimator import SlowKernel

PathLike = str | os.PathLike[str]


def open(store: PathLike, client: Any = None, *, wait: bool = False, progress: bool = True, **settings: Any) -> "Store":
    """Open the store in a folder or at an fsspec URL. The first ingest creates it.

    Work runs on the Dask ``client`` if there is one, and otherwise where ``settings`` say (``engine``,
    ``workers``, ``device`` and the like): by default, on threads of this machine. With ``wait``, a call that
    writes waits for any other run to end, and does not raise `StoreBusyError`. ``progress`` draws bars in a
    terminal or a notebook.
    """
    return Store(store, client, wait=wait, progress=progress, **settings)


class Store:
    """Clips, models and embeddings in Zarr. Made by `open`.

    Methods that take ``**settings`` take those of docs/configuration.md. They override the YAML file given
    as ``config``. `ingest`, `embed` and `run` return the run's record.
    """

    def __init__(
        self, store: PathLike, client: Any = None, *, wait: bool = False, progress: bool = True, **settings: Any
    ) -> None:
        if client is not None and not hasattr(client, "scheduler_info"):
            raise SettingsError(f"client should be a dask.distributed.Client, not {type(client).__name__}.")
        self._address = Layout(store).files.address
        self._client, self._wait, self._progress = client, wait, progress
        self._where = EngineSettings.parse(settings).given()
        Layout(self._address).exists()

    def __repr__(self) -> str:
        return f"slowsight.open({self._address!r})"

    # Work

    def ingest(
        self, sources: Any = None, *, config: PathLike | None = None, retry: bool = False, **settings: Any
    ) -> dict[str, Any]:
        """Read what is new or changed. With ``retry``, also what an earlier run set aside.

        ``sources`` is a file, folder, glob or URL, an array, a mapping of names to arrays, a mapping with a
        ``path`` and settings of its own, or a list of these.
        """
        chosen = self._config(config, IngestSettings, sources=sources, **settings)
        if chosen.sources is None:
            raise SettingsError("Nothing was given to ingest. Name files, folders or globs.")
        with self._ingesting("ingest", chosen, retry) as (run, found):
            run.ingest(found)
        return run.record

    def fit(self, *, config: PathLike | None = None, **settings: Any) -> "SlowKernel":
        """Learn a model from the store's clips. If there is one already, the new one is current once embedded."""
        chosen, store = self._config(config, FitSettings, **settings), self._existing()
        with (run := self._run(store, "fit", chosen)).holding(self._wait):
            model = run.fit(models.settings_for(store, chosen.fit, refit=True) or chosen.fit)
        return self._estimator(model.id)

    def embed(self, *, layer: int = -1, model: "str | SlowKernel | None" = None) -> dict[str, Any]:
        """Embed the clips that lack it, at one layer. The default model is that of the latest fit."""
        with (run := self._run(self._existing(), "embed", self._config())).holding(self._wait):
            run.embed(_id_of(model), layer)
        return run.record

    def run(
        self,
        sources: Any = None,
        *,
        config: PathLike | None = None,
        refit: bool = False,
        retry: bool = False,
        **settings: Any,
    ) -> dict[str, Any]:
        """Ingest what is new, fit if there is no model or ``refit`` asks for one, and embed what lacks it."""
        chosen, store = self._config(config, sources=sources, **settings), Layout(self._address)
        if not store.exists():  # Impossible settings should not leave an empty store behind.
            plans = chosen.fit.plan(changes.frame_shape([], chosen.ingest))
            if self._client is None and chosen.engine.engine in ("threads", "local"):
                check_memory(plans, Threads())
        with self._ingesting("run", chosen, retry) as (run, found):
            fit = models.settings_for(store, chosen.fit, refit)
            if fit:
                check_memory(fit.plan(found.shape), run.engine)
            run.ingest(found)
            if store.clips() or not found.settling:  # A first night may find all footage still being recorded.
                if fit:
                    run.fit(fit)
                run.embed()
        return run.record

    def plan(
        self,
        sources: Any = None,
        *,
        config: PathLike | None = None,
        refit: bool = False,
        retry: bool = False,
        **settings: Any,
    ) -> dict[str, Any]:
        """What `run` would do with these arguments, with bytes, files and memory. Changes nothing."""
        chosen, store = self._config(config, sources=sources, **settings), Layout(self._address)
        workers = Threads(chosen.engine.workers).slots
        return forecast.forecast(
            store, self._changes(store, chosen, retry), models.settings_for(store, chosen.fit, refit), workers
        )

    # Models

    @property
    def model(self) -> "SlowKernel | None":
        """The current model, if there is one."""
        current = Layout(self._address).pointer().current
        return self._estimator(current) if current else None

    @property
    def models(self) -> "list[SlowKernel]":
        """Every model, oldest first. Each has an ``id``."""
        return [self._estimator(model) for model in Layout(self._address).models()]

    def use(self, model: "str | SlowKernel") -> None:
        """Make an earlier model current. The next `embed` or `run` fills in any embeddings that it lacks."""
        store = self._existing()
        with store.writing(self._wait):
            store.point(Pointer(current=models.resolve(store, _id_of(model))))

    # Results

    def status(self, *, model: "str | SlowKernel | None" = None) -> dict[str, Any]:
        """Clips, models, the certificate, and what was set aside or has vanished."""
        store = Layout(self._address)
        return status.status(store, models.resolve(store, _id_of(model)) if model else None)

    def frames(self, clip: str) -> "xr.DataArray":
        """A clip's stored frames, lazily: ``(time, y, x, channel)`` in uint8, with times in seconds."""
        from slowsight.analysis import views

        store = self._existing()
        return views.frames(store, store.clip(clip))

    def embeddings(self, clip: str, layer: int = -1, model: "str | SlowKernel | None" = None) -> "xr.DataArray":
        """A clip's embedding, lazily: ``(time, feature)``, or ``(time, y, x, feature)`` below the top layer."""
        from slowsight.analysis import views

        store = self._existing()
        return views.embeddings(store, store.clip(clip), models.resolve(store, _id_of(model)), layer)

    def evaluate(self, labels: PathLike, *, shots: int = 4, model: "str | SlowKernel | None" = None) -> dict[str, Any]:
        """Score a model against a CSV file of labels, beside raw pixels."""
        from slowsight.analysis.evaluation import evaluate
        from slowsight.analysis.labels import read_labels

        if shots < 1:
            raise SettingsError(f"shots should be 1 or more, not {shots}.")
        store, rows = self._existing(), read_labels(Path(labels))
        with self._engine() as engine:
            return evaluate(store, models.load(store, models.resolve(store, _id_of(model))), rows, shots, engine)

    def diagnose(self, *, model: "str | SlowKernel | None" = None) -> "pd.DataFrame":
        """Check the paper's hypotheses on the store's clips: k and s by position, by time, and against lag."""
        from slowsight.analysis.diagnosis import diagnose

        store = self._existing()
        fitted = models.load(store, models.resolve(store, _id_of(model)))
        with self._engine() as engine:
            backgrounds.prepare(store, clips := store.clips(), fitted.settings.applied_background, engine)
            return diagnose(fitted, [models.as_clip(store, clip, fitted.settings) for clip in clips], engine)

    # Upkeep

    def verify(self, *, repair: bool = False) -> dict[str, Any]:
        """Read all frames, models and embeddings. With ``repair``, mark damage for the next run to rebuild."""
        store = self._existing()
        with store.writing(self._wait) if repair else nullcontext(), self._engine() as engine:
            checked, damage = verify.verify(store, engine)
            if repair:
                verify.mark(store, damage)
        listed = [{"kind": item.kind, "name": item.name, "reason": item.reason} for item in damage]
        return {"checked": checked, "damaged": listed, "marked": repair and bool(damage)}

    def prune(self, *, keep: int = 0, dry_run: bool = False) -> dict[str, Any]:
        """Remove leftovers, and all models but the current one, a refit under way and the ``keep`` newest."""
        if keep < 0:
            raise SettingsError(f"keep should be 0 or more, not {keep}.")
        store = self._existing()
        with nullcontext() if dry_run else store.writing(self._wait):
            return prune.prune(store, keep, dry_run)

    def _existing(self) -> Layout:
        store = Layout(self._address)
        store.require()
        return store

    def _config(self, file: PathLike | None = None, stage: type[Settings] | None = None, /, **settings: Any) -> Config:
        chosen = Config.load(file, **self._where | settings)
        given = {key for key, value in settings.items() if value is not None}
        if stage and (stray := given - {*stage.model_fields, *EngineSettings.model_fields, "sources"}):
            raise SettingsError(f"{min(stray)} is a setting of another stage. Give it to that one, or use run.")
        return chosen

    def _run(self, store: Layout, command: str, config: Config) -> Run:
        return Run(store, command, config, self._client, self._progress)

    def _changes(self, store: Layout, config: Config, retry: bool) -> changes.Changes:
        if config.sources is None:
            store.require()
        return changes.compare([] if config.sources is None else config.sources, config.ingest, store.sources(), retry)

    @contextmanager
    def _ingesting(self, command: str, config: Config, retry: bool) -> Iterator[tuple[Run, changes.Changes]]:
        store = Layout(self._address)
        if not store.exists():  # A mistyped source should not leave an empty store behind.
            self._changes(store, config, retry)
        with (run := self._run(store, command, config)).holding(self._wait):
            yield run, self._changes(store, config, retry)

    def _engine(self) -> AbstractContextManager[Engine]:
        return placement.started(self._config().engine, Layout(self._address).witness, self._client, self._progress)

    def _estimator(self, model_id: str) -> "SlowKernel":
        from slowsight.estimator import SlowKernel

        return SlowKernel._of(models.load(Layout(self._address), model_id))


def _id_of(model: "str | SlowKernel | None") -> str | None:
    return model if model is None or isinstance(model, str) else model.id
