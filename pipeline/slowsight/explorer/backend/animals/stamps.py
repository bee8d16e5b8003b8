"""Hashes that change whenever something changes on which the tracks or the measures depend."""

from slowsight.corpus.corpus import Corpus
from slowsight.corpus.per_corpus import once_per_corpus
from slowsight.explorer.backend.held import HeldStore
from slowsight.store.kinds import CORRECTIONS, is_ours
from slowsight.store.metadata import metadata_journal
from slowsight.store.passed_doubts import passed_journal
from slowsight.store.records import short_hash
from slowsight.store.zones import zone_journal


class Stamps:
    """Stamps come from the names of the store's files, so they also show what another tab or program has changed."""

    def __init__(self, store: HeldStore) -> None:
        self._store = store
        self._seen_corrections: list[str] | None = None

    def current(self) -> dict[str, str]:
        """Return the stamps of the ``tracks``, of the doubts that were ``passed``, and of the ``measures``."""
        storage = self._store.storage()
        corrections = sorted(name for name, _ in storage.files.walk(CORRECTIONS.top_folder) if is_ours(name))
        if corrections != self._seen_corrections:
            self._store.list_again()  # The held corpus, from which the pictures get their poses, has the old ones.
            self._seen_corrections = corrections
        tracks = short_hash(_versions(self._store.corpus()), corrections)
        return {
            "tracks": tracks,
            "passed": short_hash(passed_journal(storage).names()),
            "measures": short_hash(tracks, zone_journal(storage).names(), metadata_journal(storage).names()),
        }

    def fresh_corpus(self) -> Corpus:
        """Return the held clips, in a corpus that has yet to read their corrections, zones and metadata."""
        return self._store.corpus().through(self._store.storage())


@once_per_corpus
def _versions(corpus: Corpus) -> str:
    return short_hash([(clip.name, clip.version) for clip in corpus.clips if clip.has_track])
