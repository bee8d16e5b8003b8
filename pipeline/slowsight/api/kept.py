"""What a run does for the classifiers that the store keeps."""

from contextlib import suppress
from typing import TYPE_CHECKING

from slowsight.corpus.corpus import Corpus
from slowsight.corpus.within import scope
from slowsight.errors import SettingsError
from slowsight.logs import log
from slowsight.store import classifiers
from slowsight.store.classifiers import ClassifierRecord
from slowsight.store.kinds import PREDICTIONS
from slowsight.store.records import ClipRecord, name_id
from slowsight.text import count, some

if TYPE_CHECKING:
    from slowsight.stages.run import Run


def kept_for(corpus: Corpus, record: ClassifierRecord, clips: list[ClipRecord]) -> list[ClipRecord]:
    names = set()
    for name in record.within or ():
        with suppress(SettingsError):  # A clip that it was kept for may have been removed.
            names |= {frames.clip.name for frames in scope(corpus, clips, name)}
    return [clip for clip in clips if record.within is None or clip.name in names]


def apply_kept(run: "Run", corpus: Corpus) -> None:
    """Store each kept classifier's bouts for the clips that lack them. One that cannot be used only gives a warning."""
    records, damaged = classifiers.read_all(corpus.storage)
    for item in damaged:
        run.warn(f"The classifier in {item.path} is damaged, and was not applied. Put it back from a backup.")
    embedded = corpus.clips_by_embedding()[0] if records else []
    for record in records.values():
        stored = corpus.storage.clip_versions(PREDICTIONS, model=corpus.model_id, classifier=name_id(record.name))
        wanted = kept_for(corpus, record, embedded)
        if clips := [clip for clip in wanted if (clip.id, clip.version) not in stored]:
            from slowsight.timeline import kept

            log.info("Classifying %s by %s.", count(len(clips), "clip"), some([record.name]))
            with run.timing("classify"):
                try:
                    learned = kept.for_model(corpus, record, run.engine)
                except SettingsError as error:
                    run.warn(str(error))
                    continue
                if learned is not record:
                    classifiers.write(corpus.storage, learned)
                kept.store_predictions(corpus, learned, clips, run.engine)
                run.record["counts"]["classified"] += len(clips)
