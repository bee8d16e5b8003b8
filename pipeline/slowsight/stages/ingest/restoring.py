"""Which sources a run reads again because the user wants their dropped frames back."""

from collections.abc import Sequence

from slowsight.core.errors import SettingsError
from slowsight.core.logs import log
from slowsight.core.text import short_list
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.within import scope
from slowsight.stages.ingest.changes import Changes
from slowsight.store.storage import Storage


def sources_to_restore(storage: Storage, restore: Sequence[str]) -> set[str]:
    """Return the names of the sources whose clips are among those named, and have lost their frames."""
    if not restore:
        return set()
    corpus = Corpus(storage)
    clips = [frames.clip for frames in scope(corpus, corpus.clips, restore)]
    return {corpus.source_of(clip).name for clip in clips if not corpus.has_frames(clip)}


def require_restorable(storage: Storage, restore: Sequence[str], changes: Changes) -> None:
    """Warn of the sources to restore that the run has not found. Raise if it has found none of them."""
    wanted = sources_to_restore(storage, restore)
    missing = wanted - {job.previous.name for job in changes.possible_jobs() if job.previous}
    if not missing:
        return
    message = (
        f"The frames of {short_list(sorted(missing))} cannot be restored, since that footage is not among the sources "
        "that were found. Give its files or their folder, with the settings that they were read with."
    )
    if missing == wanted:
        raise SettingsError(message)
    log.warning("%s", message)
