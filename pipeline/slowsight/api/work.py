"""The half of `Store` that changes it."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from typing import TYPE_CHECKING, Any

from slowsight.api.base import Base, PathLike, WhichModel, id_of
from slowsight.corpus import models as catalogue
from slowsight.engines.threads import Threads
from slowsight.errors import SettingsError
from slowsight.fitting.fit import check_memory
from slowsight.maintenance import prune, verify
from slowsight.maintenance import remove as removal
from slowsight.maintenance.repair import repair as mend
from slowsight.settings.base import Settings
from slowsight.settings.config import Config
from slowsight.settings.engine import EngineSettings
from slowsight.settings.fitting import FitSettings
from slowsight.settings.ingest import IngestSettings
from slowsight.stages import fit as stored_fit
from slowsight.stages import plan as forecast
from slowsight.stages.ingest import changes
from slowsight.stages.run import Run
from slowsight.store.records import Pointer
from slowsight.store.storage import REPORT, Storage

if TYPE_CHECKING:
    from slowsight.estimator import SlowKernel


class Work(Base):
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
            model = run.fit(stored_fit.settings_for(store, chosen.fit, refit=True) or chosen.fit)
        return self._estimator(model.id)

    def embed(self, *, layer: int = -1, model: WhichModel = None) -> dict[str, Any]:
        """Embed the clips that lack it, at one layer. The default model is that of the latest fit."""
        with (run := self._run(self._existing(), "embed", self._config())).holding(self._wait):
            run.embed(id_of(model), layer)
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
        """Ingest what is new, fit if there is no model or ``refit`` asks, embed, and write the report."""
        chosen, store = self._config(config, sources=sources, **settings), Storage(self._address)
        if not store.exists():  # Impossible settings should not leave an empty store behind.
            plans = chosen.fit.plan(changes.frame_shape([], chosen.ingest))
            if self._client is None and chosen.engine.engine in ("threads", "local"):
                check_memory(plans, Threads())
        with self._ingesting("run", chosen, retry) as (run, found):
            fit = stored_fit.settings_for(store, chosen.fit, refit)
            if fit:
                check_memory(fit.plan(found.shape), run.engine)
            run.ingest(found)
            if store.clips() or not found.settling:  # A first night may find all footage still being recorded.
                if fit:
                    run.fit(fit)
                run.embed()
                changed = found.jobs or fit or run.record["counts"]["embedded"]
                if chosen.report and (changed or not store.files.exists(REPORT)):
                    from slowsight.display.report import report

                    run.report(report)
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
        chosen, store = self._config(config, sources=sources, **settings), Storage(self._address)
        workers = Threads(chosen.engine.workers).slots
        return forecast.forecast(
            store, self._changes(store, chosen, retry), stored_fit.settings_for(store, chosen.fit, refit), workers
        )

    def use(self, model: "str | SlowKernel") -> None:
        """Make an earlier model current. The next `embed` or `run` fills in any embeddings that it lacks."""
        store = self._existing()
        with store.writing(self._wait):
            store.point(Pointer(current=catalogue.resolve(store, id_of(model))))

    def verify(self, *, repair: bool = False) -> dict[str, Any]:
        """Read all frames, models and embeddings. With ``repair``, mark damage for the next run to rebuild."""
        store = self._existing()
        with store.writing(self._wait) if repair else nullcontext(), self._engine() as engine:
            checked, damage = verify.verify(store, engine)
            if repair:
                mend(store, damage)
        listed = [{"kind": item.kind, "name": item.name, "reason": item.reason} for item in damage]
        return {"checked": checked, "damaged": listed, "marked": repair and bool(damage)}

    def prune(self, *, keep: int = 0, dry_run: bool = False) -> dict[str, Any]:
        """Remove leftovers, and all models but the current one, a refit under way and the ``keep`` newest."""
        if keep < 0:
            raise SettingsError(f"keep should be 0 or more, not {keep}.")
        store = self._existing()
        with nullcontext() if dry_run else store.writing(self._wait):
            return prune.prune(store, keep, dry_run)

    def remove(
        self, names: str | Iterable[str] = (), *, vanished: bool = False, dry_run: bool = False
    ) -> dict[str, Any]:
        """Delete the frames and embeddings of clips or sources, and with ``vanished`` of all sources that have.

        Models stay, and so do the sources themselves, which a run that finds them will read again.
        """
        names = [names] if isinstance(names, str) else list(names)
        if not (names or vanished):
            raise SettingsError("Nothing was given to remove. Name clips, or ask for the vanished ones.")
        store = self._existing()
        with nullcontext() if dry_run else store.writing(self._wait):
            return removal.remove(store, names, vanished, dry_run)

    def _config(self, file: PathLike | None = None, stage: type[Settings] | None = None, /, **settings: Any) -> Config:
        if settings.get("store") is not None:
            raise SettingsError("store is the argument of slowsight.open(). Open the other store to work on it.")
        chosen = Config.load(file, **self._where.given() | settings)
        given = {key for key, value in settings.items() if value is not None}
        if stage and (stray := given - {*stage.model_fields, *EngineSettings.model_fields, "sources"}):
            raise SettingsError(f"{min(stray)} is a setting of another stage. Give it to that one, or use run.")
        return chosen

    def _run(self, store: Storage, command: str, config: Config) -> Run:
        return Run(store, command, config, self._client, self._progress)

    def _changes(self, store: Storage, config: Config, retry: bool) -> changes.Changes:
        if config.sources is None:
            store.require()
        return changes.compare([] if config.sources is None else config.sources, config.ingest, store.sources(), retry)

    @contextmanager
    def _ingesting(self, command: str, config: Config, retry: bool) -> Iterator[tuple[Run, changes.Changes]]:
        store = Storage(self._address)
        if not store.exists():  # A mistyped source should not leave an empty store behind.
            self._changes(store, config, retry)
        with (run := self._run(store, command, config)).holding(self._wait):
            yield run, self._changes(store, config, retry)
