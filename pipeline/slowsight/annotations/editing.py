"""Changing the store's own labels."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from slowsight.annotations.footage import as_bouts, as_mark, as_stored, footage_of, stored_clips
from slowsight.annotations.marks import Mark
from slowsight.annotations.stored import label_sets
from slowsight.annotations.upgrade import upgrade_labels
from slowsight.core.clock import Clock
from slowsight.core.errors import SettingsError
from slowsight.core.intervals import Intervals
from slowsight.core.text import shortened
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange
from slowsight.store import labels
from slowsight.store.labels import StoredLabel, footage_id
from slowsight.store.records import ClipRecord

LONGEST_LABEL = 100


class _LabelKey(NamedTuple):
    """What labels must share to be joined. Letter case plays no part."""

    subject: str
    label: str


def checked_name(text: str, noun: str = "label") -> str:
    """Return a name without the space around it. Raise if it cannot be stored and printed."""
    name = text.strip()
    if not 0 < len(name) <= LONGEST_LABEL:
        raise SettingsError(f"A {noun} has from 1 to {LONGEST_LABEL} characters, and {shortened(name)!r} does not.")
    try:
        name.encode()
    except UnicodeEncodeError:
        raise SettingsError(f"A {noun} must be text, and {shortened(name)!a} holds half of a character.") from None
    return name


def checked_subject(text: str) -> str:
    """Return a subject's name as `checked_name` does. A label need not name a subject."""
    return checked_name(text, "subject") if text else ""


def add(corpus: Corpus, change_id: str, marks: Iterable[Mark], overlap: bool) -> list[ClipRecord]:
    """Store marks, and return their clips.

    A mark takes its frames from the other labels of its subject, unless they may ``overlap``.
    """
    by_clip = defaultdict[str, list[Mark]](list)
    for mark in marks:
        subject = checked_subject(mark.subject)
        by_clip[mark.frames.clip.name].append(replace(mark, label=checked_name(mark.label), subject=subject))
    for clip_marks in by_clip.values():
        corpus.tracks.require_crops(clip_marks[0].frames.clip)  # Until then, its name may mean either of two animals.
    upgrade_labels(corpus)
    for clip_marks in by_clip.values():
        _add_to_clip(corpus, change_id, clip_marks, overlap)
    return [clip_marks[0].frames.clip for clip_marks in by_clip.values()]


def _add_to_clip(corpus: Corpus, change_id: str, marks: Sequence[Mark], overlap: bool) -> None:
    clip = marks[0].frames.clip
    stored = _labels_on(corpus, clip)
    removed: list[StoredLabel] = []
    kept: list[Mark] = []
    for key, group in _by_key(stored).items():
        same_subject = [mark for mark in marks if _key(mark).subject == key.subject]
        joining = _frames_of(mark.frames for mark in same_subject if _key(mark) == key)
        rival_frames = [mark.frames for mark in same_subject if _key(mark) != key]
        taken = Intervals() if overlap else _frames_of(rival_frames)
        for label in _meeting(group, joining | taken):
            removed.append(label)
            kept += _without(corpus.clock(clip), as_mark(clip, label), taken)
    added = [as_stored(mark) for mark in as_bouts(corpus, [*kept, *marks])]
    labels.write(corpus.storage, change_id, footage_of(corpus, clip), added, removed)


def clear(corpus: Corpus, change_id: str, ranges: Iterable[FrameRange], only: str | None = None) -> list[ClipRecord]:
    """Take all labels off some frames, or ``only`` one. Return their clips."""
    by_clip = defaultdict[str, list[FrameRange]](list)
    for frames in ranges:
        by_clip[frames.clip.name].append(frames)
    upgrade_labels(corpus)
    for clip_ranges in by_clip.values():
        _clear_on_clip(corpus, change_id, clip_ranges, only)
    return [clip_ranges[0].clip for clip_ranges in by_clip.values()]


def _clear_on_clip(corpus: Corpus, change_id: str, ranges: Sequence[FrameRange], only: str | None) -> None:
    clip = ranges[0].clip
    cleared = _frames_of(ranges)
    candidates = _labels_on(corpus, clip)
    if only is not None:
        candidates = [label for label in candidates if label.label.casefold() == only.casefold()]
    removed = _meeting(candidates, cleared)
    left: list[Mark] = []
    for label in removed:
        left += _without(corpus.clock(clip), as_mark(clip, label), cleared)
    labels.write(corpus.storage, change_id, footage_of(corpus, clip), map(as_stored, left), removed)


def rename(corpus: Corpus, change_id: str, old: str, new: str) -> list[ClipRecord]:
    """Rename a label everywhere, also where it is kept apart. Return the clips that have either name."""
    new = checked_name(new)
    upgrade_labels(corpus)
    clips = stored_clips(corpus)
    changed = []
    for label_set in label_sets(corpus):
        affected = [label for label in label_set.labels if label.label.casefold() in (old.casefold(), new.casefold())]
        if not affected:
            continue
        renamed = [label.model_copy(update={"id": "", "label": new}) for label in affected]
        labels.write(corpus.storage, change_id, label_set.footage, renamed, affected)
        if label_set.footage.id in clips:
            changed.append(clips[label_set.footage.id])
    return changed


def _labels_on(corpus: Corpus, clip: ClipRecord) -> list[StoredLabel]:
    label_set = labels.read(corpus.storage, footage_id(clip))
    return label_set.labels if label_set else []


def _key(label: Mark | StoredLabel) -> _LabelKey:
    return _LabelKey(label.subject.casefold(), label.label.casefold())


def _by_key(stored: Iterable[StoredLabel]) -> dict[_LabelKey, list[StoredLabel]]:
    groups = defaultdict[_LabelKey, list[StoredLabel]](list)
    for label in stored:
        groups[_key(label)].append(label)
    return groups


def _frames_of(ranges: Iterable[FrameRange]) -> Intervals:
    return Intervals((frames.start, frames.stop) for frames in ranges)


def _meeting(stored: Sequence[StoredLabel], frames: Intervals) -> list[StoredLabel]:
    """Return the labels that have any of these frames."""
    before_starts = frames.total_before([label.start_frame for label in stored])
    before_stops = frames.total_before([label.stop_frame for label in stored])
    return [label for label, meets in zip(stored, before_stops > before_starts, strict=True) if meets]


def _without(clock: Clock, mark: Mark, taken: Intervals) -> list[Mark]:
    """Return what is left of a mark. An end that has not moved keeps its own time, which may lie between frames."""
    pieces = []
    for start, stop in _frames_of([mark.frames]) - taken:
        begins, ends = clock.seconds(start, stop)
        if start == mark.frames.start:
            begins = mark.start
        if stop == mark.frames.stop:
            ends = mark.end
        pieces.append(replace(mark, frames=FrameRange(mark.frames.clip, start, stop), start=begins, end=ends))
    return pieces
