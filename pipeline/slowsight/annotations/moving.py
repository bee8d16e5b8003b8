"""Moving labels, the store's own and its classifiers', to where their footage is now.

A label is never applied to a clip that it is not bound to. So until it has been moved it is kept apart, and a run may
be killed at any point of this.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from slowsight.annotations.fingerprints import Fingerprint, item_of
from slowsight.annotations.footage import bind, stored_clips
from slowsight.annotations.marks import Mark
from slowsight.annotations.seeking import FootageFinder, FootageMatch
from slowsight.annotations.stored import label_sets
from slowsight.core.clock import SAME_TIME, Clock
from slowsight.core.intervals import Intervals
from slowsight.core.logs import log
from slowsight.core.text import count, short_list
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange
from slowsight.corpus.vanished import certainly_deleted, vanished_among
from slowsight.store import arrivals, classifiers, labels
from slowsight.store.classifiers import ClassifierRecord
from slowsight.store.kinds import FRAMES
from slowsight.store.labels import Footage, LabelSet, StoredLabel, footage_id
from slowsight.store.records import SourceRecord

_DIGITS = 9  # Times are rounded to nanoseconds, so that a move leaves 0.48 as 0.48.


class Moved(NamedTuple):
    """Labels where they are now, and what is left of them on the old footage."""

    sets: list[LabelSet]
    left: list[StoredLabel]


def move_labels(corpus: Corpus) -> None:
    """Move the labels whose footage was replaced, or whose file was deleted for another. The store must be held."""
    arrived = arrivals.read(corpus.storage)
    _move_all(corpus, arrived)
    if arrived:
        arrivals.clear(corpus.storage)


def _move_all(corpus: Corpus, arrived: Mapping[str, str]) -> None:
    storage = corpus.storage
    records = list(classifiers.read_all(storage).sound.values())
    classifier_sets = [label_set for record in records for label_set in record.labelled]
    store_ids = labels.labelled_ids(storage)
    labelled_ids = store_ids | {label_set.footage.id for label_set in classifier_sets}
    if not labelled_ids:
        return
    lost_ids = labelled_ids - stored_clips(corpus).keys()
    deleted_ids = _deleted_ids(corpus, labelled_ids) if arrived else set()
    movable_ids = lost_ids | deleted_ids
    if not movable_ids:
        return
    store_sets = label_sets(corpus, lambda labelled_id: labelled_id in movable_ids)
    movable_sets = store_sets + [label_set for label_set in classifier_sets if label_set.footage.id in movable_ids]

    lost_footage = [label_set.footage for label_set in movable_sets if label_set.footage.id in lost_ids]
    finder = FootageFinder(corpus, _unnoted_arrivals(corpus, lost_footage, arrived) | dict(arrived))
    mover = _Mover(corpus, finder, deleted_ids)
    mover.seek(movable_sets, set(arrived))
    for label_set in store_sets:
        mover.move_stored(label_set)
    for record in records:
        mover.move_kept(record)
    mover.save_fingerprints()

    ids_with_labels = {label_set.footage.id for label_set in store_sets}
    for emptied_id in (lost_ids & store_ids) - ids_with_labels:
        labels.erase_if_empty(storage, emptied_id)


def _unnoted_arrivals(corpus: Corpus, lost: Sequence[Footage], arrived: Mapping[str, str]) -> dict[str, str]:
    """Return the sources that hold footage which lost its name under release 0.2.0, which noted no arrivals."""
    storage = corpus.storage
    contents = set()
    for footage in lost:
        was_sought = footage.source in arrived or storage.is_committed(item_of(footage))
        if footage.clip and not was_sought and storage.is_committed(FRAMES.of(footage.clip)):
            contents.add(footage.content)
    return {source.name: "" for source in corpus.sources if source.hash in contents}


def _deleted_ids(corpus: Corpus, labelled_ids: set[str]) -> set[str]:
    """Return the ids of the labelled clips whose files are gone. They may have been remuxed under another name."""
    sources = [source for source in corpus.sources if labelled_ids & _ids_of(source)]
    deleted_ids: set[str] = set()
    for source in certainly_deleted(vanished_among(sources)):
        deleted_ids |= labelled_ids & _ids_of(source)
    return deleted_ids


def _ids_of(source: SourceRecord) -> set[str]:
    return {footage_id(clip) for clip in source.clips}


class _Mover:
    """Seeks labelled footage, and moves its labels.

    ``deleted_ids`` name footage that is still stored although its file is gone. Its labels move only if all can.
    """

    def __init__(self, corpus: Corpus, finder: FootageFinder, deleted_ids: set[str]) -> None:
        self._corpus = corpus
        self._finder = finder
        self._deleted_ids = deleted_ids
        self._matches: dict[str, list[FootageMatch]] = {}
        self._still_lost: dict[str, Footage] = {}

    def seek(self, sets: Sequence[LabelSet], arrived: set[str]) -> None:
        """Find where the footage of some labels is now: under its old name, or else in the sources that ``arrived``."""
        sets_by_id = defaultdict[str, list[LabelSet]](list)
        for label_set in sets:
            sets_by_id[label_set.footage.id].append(label_set)
        missing = []
        for same_footage in sets_by_id.values():
            footage = same_footage[0].footage
            # Footage with a saved fingerprint has been sought, and nothing has changed until a source is read.
            is_due = footage.source in arrived or not self._corpus.storage.is_committed(item_of(footage))
            is_lost = footage.id not in self._deleted_ids
            self._matches[footage.id] = self._finder.at_home(footage) if is_due and is_lost else []
            if any(self._moved(label_set).left for label_set in same_footage):
                missing.append(footage)
        for missing_id, matches in self._finder.elsewhere(missing, self._matches).items():
            self._matches[missing_id] += matches

    def move_stored(self, label_set: LabelSet) -> None:
        """Move some of the store's labels. They are written to their new place before they leave the old place."""
        storage = self._corpus.storage
        moved = self._settled(label_set)
        if not moved.sets:
            return
        storage.check_lease()
        change_id = labels.change_id_of("moved", label_set.footage.id, [label.id for label in label_set.labels])
        for target in moved.sets:
            labels.write(storage, change_id, target.footage, target.labels)
            if target.footage.name != label_set.footage.name:
                log.info(
                    "Moved %s with the footage, from %s to %s.",
                    count(len(target.labels), "label"),
                    short_list([label_set.footage.name]),
                    short_list([target.footage.name]),
                )
        labels.take_off(storage, label_set, moved.left)

    def move_kept(self, record: ClassifierRecord) -> None:
        """Move the labels of a kept classifier."""
        sets = []
        for label_set in record.labelled:
            moved = self._settled(label_set)
            sets += moved.sets
            if moved.left:
                sets.append(LabelSet(footage=label_set.footage, labels=moved.left))
        if sets != record.labelled:
            classifiers.update(self._corpus.storage, record.model_copy(update={"labelled": sets}))

    def save_fingerprints(self) -> None:
        """Keep what it takes to know lost footage when it comes back, so that `prune` may delete its frames."""
        for footage in self._still_lost.values():
            if self._corpus.storage.is_committed(item_of(footage)):
                continue
            fingerprint = Fingerprint.find(self._corpus, footage)
            if fingerprint:
                fingerprint.save(self._finder.twins(footage))

    def _settled(self, label_set: LabelSet) -> Moved:
        """Return what becomes of some labels, and note the footage of the labels that stay lost."""
        moved = self._moved(label_set)
        if moved.left and label_set.footage.id in self._deleted_ids:
            return Moved([], label_set.labels)
        if moved.left and label_set.footage.id in self._matches:
            self._still_lost[label_set.footage.id] = label_set.footage
        return moved

    def _moved(self, label_set: LabelSet) -> Moved:
        return moved_to(self._corpus, label_set, self._matches.get(label_set.footage.id, []))


def moved_to(corpus: Corpus, label_set: LabelSet, matches: Sequence[FootageMatch]) -> Moved:
    """Return some labels on the clips that show their footage, and the parts that none shows. Nothing is written."""
    if not matches:
        return Moved([], label_set.labels)
    old = Fingerprint.find(corpus, label_set.footage)
    clocks = [corpus.clock(match.clip) for match in matches]
    marks: list[Mark] = []
    left: list[StoredLabel] = []
    for label in label_set.labels:
        unmoved = Intervals([(label.start, label.end)])
        for match, clock in zip(matches, clocks, strict=True):
            for start, end in unmoved & match.times:
                mark = _mark_on(match, clock, label, start, end)
                if mark:
                    marks.append(replace(mark, from_state=label.from_state))
                    unmoved -= Intervals([(start, end)])
        left += _remainder(label, unmoved, old)
    if not marks:
        return Moved([], label_set.labels)
    return Moved(bind(corpus, marks), left)


def _mark_on(match: FootageMatch, clock: Clock, label: StoredLabel, start: float, end: float) -> Mark | None:
    """Return a part of a label on the clip that shows it, or None if it has no frame there."""
    if match.to_new is None:
        return on_same_frames(FrameRange.whole(match.clip), clock, label)
    is_sliver = end - start <= SAME_TIME < label.end - label.start
    if is_sliver:
        return None
    start, end = match.to_new([start, end]).round(_DIGITS).tolist()
    first, stop = clock.frames(start, end)
    if first == stop or start >= end:
        return None
    return Mark(FrameRange(match.clip, first, stop), label.label, start, end, label.subject)


def on_same_frames(whole: FrameRange, clock: Clock, label: StoredLabel) -> Mark | None:
    """Return a label on a clip that has the very frames which it was made on, perhaps at other times."""
    if not 0 <= label.start_frame < label.stop_frame <= whole.stop:
        return None
    frames = FrameRange(whole.clip, label.start_frame, label.stop_frame)
    if clock.frames(label.start, label.end) == (frames.start, frames.stop):
        return Mark(frames, label.label, label.start, label.end, label.subject)
    return Mark.of_frames(clock, frames, label.label, label.subject)


def _remainder(label: StoredLabel, unmoved: Intervals, old: Fingerprint | None) -> Iterator[StoredLabel]:
    """Yield the parts of a label that were not moved. A sliver in which no frame begins is dropped."""
    for start, end in unmoved:
        if old is None or (start, end) == (label.start, label.end):
            yield label.model_copy(update={"id": ""})
            continue
        first, stop = old.clock.frames(start, end)
        if first < stop and start - SAME_TIME <= old.clock.starts[first] < end - SAME_TIME:
            place = {"start": start, "end": end, "start_frame": first, "stop_frame": stop}
            yield label.model_copy(update=place | {"id": ""})
