"""`run`, its stages `ingest`, `fit`, `embed` and `index`, and `plan`."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, TypeAlias

from numpy.typing import ArrayLike

from slowsight.api.base import AnyModel, PathLike, StoreBase, WhichModel
from slowsight.core.errors import SettingsError
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.index import require_library
from slowsight.corpus.within import names_in
from slowsight.engines.threads import Threads
from slowsight.settings.config import Config
from slowsight.settings.fitting import FitSettings
from slowsight.settings.ingest import IngestSettings
from slowsight.stages.redo import Redo
from slowsight.store.storage import Storage

if TYPE_CHECKING:
    import pandas as pd

    from slowsight.api.estimator import SlowKernel
    from slowsight.stages.run import Run

Sources: TypeAlias = "PathLike | ArrayLike | Mapping[str, object] | Iterable[Sources]"


class RunMethods(StoreBase):
    def run(
        self,
        sources: "Sources | None" = None,
        *,
        config: PathLike | None = None,
        model: "AnyModel | None" = None,
        refit: bool = False,
        retry: bool = False,
        reread: bool = False,
        restore: str | Iterable[str] | None = None,
        **settings: object,
    ) -> dict[str, Any]:
        """Ingest what is new, fit if there is no model, embed, apply kept classifiers, and write the report.

        Parameters
        ----------
        sources
            As for `ingest`. Without any, the run works on the clips that the store has.
        config
            A YAML file of settings.
        model
            A model to use in the place of a fit, as for `use`. It is current once every clip is embedded.
        refit
            Whether to fit a new model beside the current model.
        retry
            Whether to read again the sources that an earlier run set aside.
        reread
            Whether to read again, by today's rules, the clips that an older release read.
        restore
            Clips, globs or cameras to read again, where `prune` has dropped their frames.
        **settings
            Any settings of docs/configuration.md. They override the settings in the file.

        Returns
        -------
        dict
            The run's record. A source that cannot be read raises nothing, and is listed under ``failed``.

        Examples
        --------
        >>> counts = slowsight.open("lab").run("videos")["counts"]
        >>> counts["ingested"], counts["unchanged"]
        (0, 3)
        """
        from slowsight.stages.order import run_all

        chosen = self._connection.config(config, sources=sources, model=model, **settings)
        chosen, given = self._connection.with_model(chosen, refit)
        run = self._new_run(self._storage_for(chosen), "run", chosen)
        run_all(run, self._connection.wait, Redo(refit, retry, reread, _names(restore)), given)
        return run.record.as_json()

    def ingest(
        self,
        sources: "Sources | None" = None,
        *,
        config: PathLike | None = None,
        retry: bool = False,
        reread: bool = False,
        restore: str | Iterable[str] | None = None,
        **settings: object,
    ) -> dict[str, Any]:
        """Read the sources that are new or changed into the store.

        Parameters
        ----------
        sources
            A file, folder, glob or URL; an array; a mapping of names to arrays; a mapping with a ``path`` and
            settings for that path; or a list of any of these.
        config
            A YAML file of settings.
        retry
            Whether to read again the sources that an earlier run set aside.
        reread
            Whether to read again, by today's rules, the clips that an older release read.
        restore
            Clips, globs or cameras to read again, where `prune` has dropped their frames.
        **settings
            The reading settings of docs/configuration.md, such as ``size``, ``fps``, ``regions`` and ``follow``.

        Returns
        -------
        dict
            The run's record. ``replaced`` lists the stored clips that it replaced, and why.

        Examples
        --------
        >>> store = slowsight.open("thinned")
        >>> store.ingest("videos", size=32, fps=5)["counts"]["frames_ingested"]
        60
        """
        from slowsight.stages.order import ingest_only

        chosen = self._connection.config(config, IngestSettings, sources=sources, **settings)
        if chosen.sources is None:
            raise SettingsError("Nothing was given to ingest. Name files, folders or globs.")
        chosen, _ = self._connection.with_model(chosen)
        run = self._new_run(self._connection.storage(), "ingest", chosen)
        ingest_only(run, self._connection.wait, Redo(retry=retry, reread=reread, restore=_names(restore)))
        return run.record.as_json()

    def fit(
        self,
        *,
        config: PathLike | None = None,
        labels: "PathLike | pd.DataFrame | None" = None,
        encoding: str | None = None,
        **settings: object,
    ) -> "SlowKernel":
        """Learn a model from the store's clips. If the store has a model, the new model is current once embedded.

        Parameters
        ----------
        config
            A YAML file of settings.
        labels
            A table, as for `evaluate`. The settings that are ``auto`` are then chosen by cross-validation on it.
            The stored labels count only if they are given, as ``labels=store.labels()``.
        encoding
            The file's text encoding. By default it is detected.
        **settings
            The fitting settings of docs/configuration.md. Without ``preset``, the rest stay as in the last fit.

        Returns
        -------
        SlowKernel
            The new model.

        Examples
        --------
        >>> store = slowsight.open("lab")
        >>> store.fit(seed=1).id == store.status()["next_model"]
        True
        """
        from slowsight.annotations.matching import match_to_score, read_marks
        from slowsight.stages.fit import settings_for

        chosen = self._connection.config(config, FitSettings, **settings)
        storage = self._existing()
        run = self._new_run(storage, "fit", chosen)
        with run.holding(self._connection.wait):
            run.follow_corrections()
            labelled_ranges = []
            if labels is not None:
                corpus = Corpus(storage)
                marks = read_marks(corpus, labels, encoding).marks
                labelled_ranges = match_to_score(corpus, marks).ranges
            fit_settings = settings_for(storage, chosen.fit, refit=True) or chosen.fit
            model = run.fit(fit_settings, labelled_ranges)
        return self._connection.estimator(model.id)

    def embed(
        self, *, layer: int = -1, model: "AnyModel | None" = None, config: PathLike | None = None
    ) -> dict[str, Any]:
        """Store the embedding of each clip that lacks one.

        Parameters
        ----------
        layer
            The layer, counted from 1, or from -1 for the top.
        model
            A model, as for `use`. It becomes current only if the store has none. By default, that of the latest fit.
        config
            A YAML file of settings, which may name the ``model``.

        Returns
        -------
        dict
            The run's record.

        Examples
        --------
        >>> slowsight.open("lab").embed(layer=3)["counts"]["embedded"]
        3
        """
        storage = self._existing()
        chosen, given = self._connection.with_model(self._connection.config(config, model=model))
        run = self._new_run(storage, "embed", chosen)
        with run.holding(self._connection.wait):
            if given:
                run.adopt(given)
            run.embed(run.record.model, layer)
        return run.record.as_json()

    def index(self, *, model: WhichModel = None) -> dict[str, Any]:
        """Add each embedded clip to the index, so that `search`, `locate` and `overlaps` need not read every clip.

        Parameters
        ----------
        model
            A model's id, its first few letters, or one of `models`. By default, the current model.

        Returns
        -------
        dict
            The run's record.

        Examples
        --------
        >>> slowsight.open("lab").index()["counts"]["indexed"]
        3
        """
        require_library()
        corpus = self._corpus(model)
        run = self._new_run(corpus.storage, "index", self._connection.config())
        with run.holding(self._connection.wait):
            corpus.embedded_clips()  # This warns of clips that are left out, and raises if all are.
            run.index(corpus)
        return run.record.as_json()

    def plan(
        self,
        sources: "Sources | None" = None,
        *,
        config: PathLike | None = None,
        model: "AnyModel | None" = None,
        refit: bool = False,
        retry: bool = False,
        reread: bool = False,
        restore: str | Iterable[str] | None = None,
        **settings: object,
    ) -> dict[str, Any]:
        """Say what `run` would do, and change nothing.

        Parameters
        ----------
        sources, config, model, refit, retry, reread, restore, **settings
            As for `run`.

        Returns
        -------
        dict
            The sources that are new, changed or vanished, how each would be read, the clips that would be replaced,
            and estimates of frames, bytes, files and memory.

        Examples
        --------
        >>> slowsight.open("lab").plan("videos", fps=5)["replaced"][0]["reason"]
        'fps was not set and is now 5'
        """
        from slowsight.stages.fit import settings_for
        from slowsight.stages.order import changes_for
        from slowsight.stages.plan import plan

        chosen = self._connection.config(config, sources=sources, model=model, **settings)
        chosen, given = self._connection.with_model(chosen, refit)
        storage = self._storage_for(chosen)
        changes = changes_for(storage, chosen, Redo(refit, retry, reread, _names(restore)))
        workers = Threads(chosen.engine.workers).slots
        if given:
            return plan(storage, changes, None, workers, given.model)
        return plan(storage, changes, settings_for(storage, chosen.fit, refit), workers)

    def _new_run(self, storage: Storage, command: str, config: Config) -> "Run":
        from slowsight.stages.run import Run

        return Run(storage, command, config, self._connection.client, self._connection.on_progress())

    def _storage_for(self, config: Config) -> Storage:
        """Return the storage. Without sources to ingest, the store must exist already."""
        return self._existing() if config.sources is None else self._connection.storage()


def _names(restore: str | Iterable[str] | None) -> tuple[str, ...]:
    return tuple(names_in(restore) or ())
