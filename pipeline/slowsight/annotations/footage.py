"""The record of what a label is on, and the step between a `Mark` and a stored label."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace

from slowsight.annotations.marks import Mark, join_marks
from slowsight.core.clock import SAME_TIME
from slowsight.core.errors import DamagedStoreError
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange
from slowsight.store.clip_folders import described_source
from slowsight.store.kinds import FRAMES
from slowsight.store.labels import Footage, LabelSet, StoredLabel, footage_id
from slowsight.store.records import ClipRecord, SourceRecord
from slowsight.store.storage import Storage


def footage_of(corpus: Corpus, clip: ClipRecord) -> Footage:
    """Return the record of one of the corpus's clips."""
    return footage_from(corpus.storage, corpus.source_of(clip), clip)


def footage_from(storage: Storage, source: SourceRecord, clip: ClipRecord) -> Footage:
    reading = clip.reading.without("missing")
    return Footage(
        id=footage_id(clip),
        name=clip.name,
        digest=clip.digest,
        source=source.name,
        content=_content(storage, source, clip),
        clip=clip.model_copy(update={"cuts": (), "notes": [], "reading": reading}),
    )


def _content(storage: Storage, source: SourceRecord, clip: ClipRecord) -> str:
    """Return the hash of the file that gave a clip. After a failure, the source's record describes another file."""
    if not source.failure:
        return source.hash
    with suppress(DamagedStoreError):
        described = described_source(storage, FRAMES.of(clip)).source
        return "" if described.is_state_unknown else described.hash
    return ""


def stored_clips(corpus: Corpus) -> dict[str, ClipRecord]:
    """Return every clip, damaged or not, by the id of its footage."""
    return {footage_id(clip): clip for source in corpus.sources for clip in source.clips}


def as_stored(mark: Mark) -> StoredLabel:
    return StoredLabel(
        label=mark.label,
        subject=mark.subject,
        start=mark.start,
        end=mark.end,
        start_frame=mark.frames.start,
        stop_frame=mark.frames.stop,
        from_state=mark.from_state,
    )


def as_mark(clip: ClipRecord, label: StoredLabel) -> Mark:
    """Return a label as a mark. ``clip`` must be the label's footage."""
    frames = FrameRange(clip, label.start_frame, label.stop_frame)
    return Mark(frames, label.label, label.start, label.end, label.subject, label.from_state)


def as_bouts(corpus: Corpus, marks: Sequence[Mark]) -> list[Mark]:
    """Join marks into bouts.

    A mark that lies between two frames has borrowed the earlier frame, and gives it back when it joins another mark.
    """
    one_frame_starts = {(mark.frames.clip.name, mark.start) for mark in marks if len(mark.frames) == 1}
    bouts = []
    for bout in join_marks(corpus, marks):
        frames = bout.frames
        may_borrow = len(frames) > 1 and (frames.clip.name, bout.start) in one_frame_starts
        if may_borrow and corpus.clock(frames.clip).starts[frames.start] < bout.start - SAME_TIME:
            frames = FrameRange(frames.clip, frames.start + 1, frames.stop)
        bouts.append(replace(bout, frames=frames))
    return bouts


def bind(corpus: Corpus, marks: Iterable[Mark]) -> list[LabelSet]:
    """Return marks as labels that are bound to the clips as they are now."""
    by_clip = defaultdict[str, list[Mark]](list)
    for mark in marks:
        by_clip[mark.frames.clip.name].append(mark)
    sets = []
    for clip_marks in by_clip.values():
        footage = footage_of(corpus, clip_marks[0].frames.clip)
        sets.append(LabelSet(footage=footage, labels=[as_stored(mark) for mark in clip_marks]))
    return sets


def sort_out(corpus: Corpus, sets: Iterable[LabelSet]) -> tuple[list[Mark], list[LabelSet]]:
    """Return the marks whose footage is one of the usable clips, and the labels that are kept apart.

    This is the only way in which a stored label comes to lie on frames.
    """
    clips = {footage_id(clip): clip for clip in corpus.clips}
    marks: list[Mark] = []
    apart: list[LabelSet] = []
    for label_set in sets:
        clip = clips.get(label_set.footage.id)
        if clip is None:
            apart.append(label_set)
        else:
            marks += [as_mark(clip, label) for label in label_set.labels]
    return marks, apart
