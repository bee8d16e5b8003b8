"""The store's own labels: which frames they mean now, and changing them."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange
from slowsight.errors import SettingsError
from slowsight.logs import log
from slowsight.store import labels
from slowsight.store.labels import Change, StoredLabel
from slowsight.store.records import ClipRecord
from slowsight.text import count, shortened, some
from slowsight.timeline.labels import Row
from slowsight.timeline.matching import joined

LONGEST_LABEL = 100
_SAME_TIME = 1e-6

_Span = tuple[int, int, str]


class Placed(NamedTuple):
    """A stored label on the clip as it is now. It has no frames if the clip now ends before it."""

    frames: FrameRange
    stored: StoredLabel

    @property
    def label(self) -> str:
        return self.stored.label


def of_clip(corpus: Corpus, clip: ClipRecord) -> list[Placed]:
    """Return a clip's labels. Where a source with times now gives another number of frames, they go by time."""
    times = cache(lambda: corpus.times(FrameRange.whole(clip)))

    def frames(stored: StoredLabel) -> FrameRange:
        if stored.clip_frames == clip.frames or not clip.has_own_times:
            return FrameRange(clip, min(stored.start_frame, clip.frames), min(stored.stop_frame, clip.frames))
        start, stop = times().searchsorted([stored.start - _SAME_TIME, stored.until - _SAME_TIME]).tolist()
        is_between_frames = start == stop and stored.start < _end_of(clip)
        return FrameRange(clip, max(start - is_between_frames, 0), stop)

    return [Placed(frames(each), each) for each in _stored(corpus, clip)]


def _stored(corpus: Corpus, clip: ClipRecord) -> list[StoredLabel]:
    """Return a clip's labels on its present clock, which the setting ``rate`` may have changed."""
    return [each.on_clock_of(clip) for each in labels.read(corpus.storage, clip.id)[1]]


def of_store(corpus: Corpus) -> list[tuple[FrameRange, str]]:
    """Return every label that has frames, and warn of the rest. A label has one spelling throughout."""
    unseen, found = labels.labelled_ids(corpus.storage), list[Placed]()
    for clip in corpus.clips:
        if clip.id in unseen:
            unseen.remove(clip.id)
            found += of_clip(corpus, clip)
    lost = [name for name, own in (labels.read(corpus.storage, clip_id) for clip_id in unseen) for _ in own]
    if lost := lost + [each.frames.clip.name for each in found if not each.frames]:
        log.warning(
            "Kept, but left out because the footage is damaged or no longer stored: %s of %s.",
            *(count(len(lost), "label"), some(sorted(set(lost)))),
        )
    spellings = {each.label.casefold(): each.label for each in reversed(found)}
    return [(each.frames, spellings[each.label.casefold()]) for each in found if each.frames]


def rows(corpus: Corpus) -> list[Row]:
    """Return the stored labels as the rows of a table of labels."""
    if not (stored := of_store(corpus)):
        raise SettingsError("This store has no labels. Name a file of them, or make some with `slowsight explore`.")
    return [
        Row(line, frames.clip.name, label, frames.start, frames.stop, "stored frames")
        for line, (frames, label) in enumerate(stored, 1)
    ]


def put(
    corpus: Corpus,
    change_id: str,
    marks: Iterable[tuple[FrameRange, str | None]],
    overlap: bool,
    only: str | None = None,
) -> list[ClipRecord]:
    """Label ranges, or clear those whose label is None. Return the clips that they are in.

    A range takes its frames from other labels, unless they may ``overlap``. Those of one label that overlap are joined.
    With ``only``, no other label is changed.
    """
    clips, spans = {}, defaultdict[str, list[_Span]](list)
    for frames, label in marks:
        clips[frames.clip.name] = frames.clip
        spans[frames.clip.name].append((frames.start, frames.stop, "" if label is None else _checked(label)))
    for name, clip in clips.items():
        placed = [each for each in of_clip(corpus, clip) if only in (None, each.label)]
        covers = {
            key: _Cover(span for span in spans[name] if not overlap or span[2].casefold() in ("", key))
            for key in {each.label.casefold() for each in placed}
        }
        touched = [each for each in placed if covers[each.label.casefold()].meets(each.frames)]
        spellings = {label.casefold(): label for label in (*(s[2] for s in spans[name]), *(p.label for p in touched))}
        kept = [(start, stop, label.casefold()) for start, stop, label in spans[name] if label]
        for key in {each.label.casefold() for each in touched}:
            taken = _Cover(span for span in spans[name] if not span[2] or not (overlap or span[2].casefold() == key))
            own = (each.frames for each in touched if each.label.casefold() == key)
            kept += [(start, stop, key) for frames in own for start, stop in taken.left_of(frames)]
        _replace(corpus, change_id, clip, touched, [(start, stop, spellings[key]) for start, stop, key in joined(kept)])
    return list(clips.values())


def rename(corpus: Corpus, change_id: str, old: str, new: str) -> list[ClipRecord]:
    """Give every range of one label another, and return the clips that have either."""
    new, labelled, clips = _checked(new), labels.labelled_ids(corpus.storage), []
    for clip in (clip for source in corpus.sources for clip in source.clips if clip.id in labelled):
        if own := [each for each in _stored(corpus, clip) if each.label.casefold() in (old.casefold(), new.casefold())]:
            added = [
                each.model_copy(update={"id": f"{change_id}-{n}", "label": new}) for n, each in enumerate(_united(own))
            ]
            labels.write(corpus.storage, change_id, Change(clip=clip.name, added=added, removed=[x.id for x in own]))
            clips.append(clip)
    return clips


def _united(stored: Sequence[StoredLabel]) -> list[StoredLabel]:
    """Make one of those that overlap. They come in order of time."""
    found: list[StoredLabel] = []
    for each in stored:
        if not found or each.start >= found[-1].until - _SAME_TIME:
            found.append(each)
        elif each.until > found[-1].until:
            # Frames that were counted in different readings do not go together, and then only the times hold.
            frames = each.clip_frames if each.clip_frames == found[-1].clip_frames else 0
            ends = {"until": each.until, "stop_frame": each.stop_frame, "clip_frames": frames}
            found[-1] = found[-1].model_copy(update=ends)
    return found


def _replace(corpus: Corpus, change_id: str, clip: ClipRecord, old: Sequence[Placed], new: Sequence[_Span]) -> None:
    """Write labels in the place of some of a clip's.

    An end that has not moved stays as it was stored, since the clip may now be thinner or shorter than it was then.
    """
    starts = {(each.frames.start, each.label.casefold()): each.stored for each in old}
    stops = {(each.frames.stop, each.label.casefold()): each.stored for each in old}
    edges = np.array([span[:2] for span in new], np.int64).ravel()
    times = corpus.times(FrameRange.whole(clip), np.minimum(edges, clip.frames - 1))
    seconds, added = np.where(edges < clip.frames, times, _end_of(clip)).reshape(-1, 2).tolist(), []
    for number, ((start, stop, label), (begins, until)) in enumerate(zip(new, seconds, strict=True)):
        first, last = starts.get((start, label.casefold())), stops.get((stop, label.casefold()))
        added.append(
            StoredLabel(
                id=f"{change_id}-{number}",
                label=label,
                start=first.start if first and clip.has_own_times else begins,
                until=last.until if last and clip.has_own_times else until,
                start_frame=start,
                stop_frame=last.stop_frame if last and not clip.has_own_times else stop,
                clip_frames=clip.frames,
                pace=clip.pace,
            )
        )
    if old or added:
        labels.write(corpus.storage, change_id, Change(clip=clip.name, added=added, removed=[x.stored.id for x in old]))


def _end_of(clip: ClipRecord) -> float:
    """Return the time at which the last frame ends."""
    return clip.seconds + (1 / clip.rate if clip.rate else clip.seconds / max(clip.frames - 1, 1) or 1)


def _checked(label: str) -> str:
    if not 0 < len(label := label.strip()) <= LONGEST_LABEL:
        raise SettingsError(f"A label has from 1 to {LONGEST_LABEL} characters, and {shortened(label)!r} does not.")
    return label


class _Cover:
    """The frames that lie in any of some spans."""

    def __init__(self, spans: Iterable[_Span]) -> None:
        self._spans = joined([(start, stop, "") for start, stop, _ in spans])
        self._stops = [stop for _, stop, _ in self._spans]

    def meets(self, frames: FrameRange) -> bool:
        return list(self.left_of(frames)) != [(frames.start, frames.stop)] and bool(frames)

    def left_of(self, frames: FrameRange) -> Iterator[tuple[int, int]]:
        """Yield the runs of a range that are not covered."""
        start = frames.start
        for place in range(bisect_right(self._stops, start), len(self._spans)):
            first, stop, _ = self._spans[place]
            if first >= frames.stop:
                break
            if start < first:
                yield start, first
            start = stop
        if start < frames.stop:
            yield start, frames.stop
