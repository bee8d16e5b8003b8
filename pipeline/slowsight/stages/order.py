"""The stages of a run, in the order in which they are taken."""

from collections.abc import Iterator
from contextlib import contextmanager

from slowsight.core.errors import FootageError
from slowsight.core.text import short_list
from slowsight.corpus.corpus import Corpus
from slowsight.engines.threads import Threads
from slowsight.model.fitting.sizes import check_memory
from slowsight.output.report import is_up_to_date
from slowsight.settings.config import Config
from slowsight.stages.adopting import GivenModel
from slowsight.stages.encode.nightly import keep_up
from slowsight.stages.fit import make_next, settings_for
from slowsight.stages.ingest.changes import Changes, frame_shape
from slowsight.stages.ingest.comparing import compare
from slowsight.stages.kept import apply_kept
from slowsight.stages.redo import Redo
from slowsight.stages.run import Run
from slowsight.store.storage import Storage


def run_all(run: Run, wait: bool, redo: Redo, given: GivenModel | None = None) -> None:
    """Ingest, score, fit if a model is needed, embed, index, encode, apply kept classifiers, prune, and report.

    With ``wait``, a store that another run holds is waited for. A ``given`` model takes the place of a fit.
    """
    storage = run.storage
    config = run.config
    if not (given or storage.exists()):
        _check_first_fit(run)
    with _holding_with_changes(run, wait, redo) as changes:
        if given:
            run.adopt(given)
            make_next(storage, given.model.id)
        fit_settings = None if given else settings_for(storage, config.fit, redo.refit)
        if fit_settings:
            check_memory(fit_settings.plan(changes.shape), run.engine)

        run.ingest(changes)
        if changes.settling and not Corpus(storage).clips:
            return  # On a first night, all the footage may still be being recorded.
        run.score()
        if fit_settings:
            run.fit(fit_settings)
        run.embed()
        corpus = Corpus(storage, run.record.model)
        if config.index:
            run.index(corpus)
        keep_up(run, corpus)
        apply_kept(run, corpus)
        run.prune()
        corpus = Corpus(storage, run.record.model) if run.record.dropped else corpus
        if config.report and corpus.clips_with_frames() and (fit_settings or not is_up_to_date(corpus)):
            run.report(corpus)


def ingest_only(run: Run, wait: bool, redo: Redo) -> None:
    """Take the first stage alone."""
    with _holding_with_changes(run, wait, redo) as changes:
        run.ingest(changes)
        run.prune()


def changes_for(storage: Storage, config: Config, redo: Redo) -> Changes:
    """Compare the configuration's sources, if it has any, with the store's records. Nothing is written."""
    entries = [] if config.sources is None else config.sources
    return compare(storage, entries, config.ingest, redo)


def _check_first_fit(run: Run) -> None:
    """Raise for impossible settings before the store is made, so that they leave no empty store behind."""
    config = run.config
    plans = config.fit.plan(frame_shape(None, config.ingest))
    if run.client is None and config.engine.engine in ("threads", "local"):
        check_memory(plans, Threads())


@contextmanager
def _holding_with_changes(run: Run, wait: bool, redo: Redo) -> Iterator[Changes]:
    """Hold the store, and give the changes to its sources. After the block, apply ``require_sources``."""
    if not run.storage.exists():  # A mistyped source raises here, and leaves no empty store behind.
        changes_for(run.storage, run.config, redo)
    with run.holding(wait):
        changes = changes_for(run.storage, run.config, redo)
        run.expect(changes)
        yield changes
        if run.config.ingest.require_sources and changes.empty_places:
            raise FootageError(
                f"No source was found in {short_list(changes.empty_places)}, and require_sources is "
                f"set. Check that it is "
                "mounted and can be read. The rest of the run is done, and stored data is kept."
            )
