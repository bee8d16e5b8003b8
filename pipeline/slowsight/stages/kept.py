"""What a run does for the classifiers that the store keeps."""

from concurrent.futures import CancelledError
from functools import partial
from typing import TYPE_CHECKING

from slowsight.annotations.footage import sort_out
from slowsight.annotations.upgrade import labels_of
from slowsight.core.errors import DamagedStoreError, EngineError, SlowsightError, StoreError
from slowsight.core.logs import log
from slowsight.core.text import count, short_list
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange
from slowsight.corpus.within import scope
from slowsight.questions.classify.versions import is_outdated
from slowsight.store import classifiers
from slowsight.store.classifiers import ClassifierRecord
from slowsight.store.kinds import MODEL, PREDICTIONS
from slowsight.store.records import ClipRecord, name_id

if TYPE_CHECKING:
    from slowsight.stages.run import Run


def kept_for(corpus: Corpus, record: ClassifierRecord, clips: list[ClipRecord]) -> list[ClipRecord]:
    """Return the clips, among these, that a classifier was kept for."""
    if record.within is None:
        return clips
    # A clip that it was kept for may have been removed.
    names = {frames.clip.name for frames in scope(corpus, clips, record.within, missing_ok=True)}
    return [clip for clip in clips if clip.name in names]


def model_for(corpus: Corpus, record: ClassifierRecord) -> str:
    """Return the corpus's model if the classifier can learn all its labels with it, or else the classifier's model.

    The classifier cannot go on with its model if that model is gone, or if its features now have another version.
    """
    if record.imported:
        return record.model
    if record.model == corpus.model_id or is_outdated(corpus, record):
        return corpus.model_id
    if not corpus.storage.is_committed(MODEL.of(model=record.model)):
        return corpus.model_id
    marks, apart = sort_out(corpus, labels_of(corpus, record))
    _, unembedded = corpus.clips_by_embedding()
    unembedded_names = {clip.name for clip in unembedded}
    if apart or any(mark.frames.clip.name in unembedded_names for mark in marks):
        log.info(
            "%s goes on with model %s, for lack of some labelled footage.", short_list([record.name]), record.model
        )
        return record.model
    return corpus.model_id


def apply_kept(run: "Run", corpus: Corpus) -> None:
    """Store each kept classifier's bouts for the clips that lack them. A classifier that fails only gives a warning."""
    records, damaged = classifiers.read_all(corpus.storage)
    for item in damaged:
        run.warn(f"The classifier in {item.path} is damaged, and was not applied. Put it back from a backup.")
    if not records:
        return
    embedded, _ = corpus.clips_by_embedding()
    for record in records.values():
        try:
            _apply(run, corpus, record, embedded)
        except Exception as error:
            if _ends_the_run(error):
                raise
            cause = str(error) if isinstance(error, SlowsightError) else f"{error!r}. Keep it again, or remove it."
            run.warn(f"The classifier {record.name!r} was not applied. {cause}")


def _ends_the_run(error: Exception) -> bool:
    """Return whether the store or the engine has failed, or the run was cancelled, and not only one classifier."""
    if isinstance(error, DamagedStoreError):
        return False
    return isinstance(error, StoreError | OSError | EngineError | CancelledError)


def _apply(run: "Run", corpus: Corpus, record: ClassifierRecord, embedded: list[ClipRecord]) -> None:
    model_id = model_for(corpus, record)
    stored: set[tuple[str, ...]] = set()
    if not is_outdated(corpus, record):
        stored = corpus.storage.clip_versions(PREDICTIONS, model=model_id, classifier=name_id(record.name))
    clips = [clip for clip in kept_for(corpus, record, embedded) if (clip.id, clip.version) not in stored]
    if not clips:
        return
    from slowsight.questions.classify import kept

    log.info("Classifying %s by %s.", count(len(clips), "clip"), short_list([record.name]))
    with run.timing("classify"):
        learned = kept.for_model(corpus, record, model_id, clips, run.engine)
        if learned is not record:
            classifiers.write(corpus.storage, learned)
        wholes = [FrameRange.whole(clip) for clip in clips]
        kept.apply(corpus, learned, wholes, run.engine, partial(kept.write_runs, corpus, learned))
        run.record.counts.classified += len(clips)
