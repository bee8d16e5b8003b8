"""Whether a kept classifier's weights still fit the features that it would meet, and its bouts the tracks."""

from collections.abc import Iterable

from slowsight.annotations.footage import sort_out
from slowsight.annotations.upgrade import labels_of
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.paths import companions
from slowsight.features.parts import COMPANION, changed_since, is_unchanged_on
from slowsight.store.classifiers import ClassifierRecord
from slowsight.store.records import ClipRecord, short_hash


def is_outdated(corpus: Corpus, record: ClassifierRecord) -> bool:
    """Return whether a classifier must be learned again, because its features now have another version.

    One that has lost some of its labelled footage is spared, if the new version gives the same on every stored clip.
    """
    changed = changed_since(corpus, record.parts, record.versions)
    if not changed:
        return False
    if not all(is_unchanged_on(clip, changed) for clip in corpus.clips):
        return True
    _, apart = sort_out(corpus, labels_of(corpus, record))
    return not (apart or record.imported)


def learned_the_same(corpus: Corpus, record: ClassifierRecord, labelled: Iterable[ClipRecord]) -> bool:
    """Return whether the features' new versions give the labelled clips the values that the classifier learned."""
    changed = changed_since(corpus, record.parts, record.versions)
    return all(is_unchanged_on(clip, changed) for clip in labelled)


def tracks_stamp(corpus: Corpus, record: ClassifierRecord, clip: ClipRecord) -> str:
    """Return what changes with the other subjects' tracks, if a classifier reads them, since the clip may not."""
    if COMPANION not in record.parts:
        return ""
    versions = sorted(other.version for other in companions(corpus, clip))
    return short_hash(versions, corpus.corrections_stamp(clip))
