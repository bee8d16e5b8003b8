"""Working out what a change does to the labels of one clip. Nothing is written here."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple, TypeAlias

from slowsight.annotations.footage import as_bouts, as_mark
from slowsight.annotations.marks import Mark
from slowsight.core.intervals import Intervals
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange
from slowsight.store.labels import StoredLabel
from slowsight.store.records import ClipRecord

# The stored labels whose frames a change may not take. All that did not come from a state count as made by hand.
Spared: TypeAlias = Literal["none", "by hand", "all"]


@dataclass(frozen=True)
class Edit:
    """What a change writes on one clip, and what that does.

    ``gained`` and ``lost`` are the frames that get a label or lose one. ``spared`` are those that would have lost one.
    """

    clip: ClipRecord
    added: list[Mark]
    removed: list[StoredLabel]
    gained: list[Mark] = field(default_factory=list)
    lost: list[Mark] = field(default_factory=list)
    spared: list[Mark] = field(default_factory=list)


class _LabelKey(NamedTuple):
    """What labels must share to be joined. Letter case plays no part."""

    subject: str
    label: str


class ClipLabels:
    """The labels that one clip has now."""

    def __init__(self, corpus: Corpus, clip: ClipRecord, stored: Sequence[StoredLabel]) -> None:
        self._corpus = corpus
        self._clip = clip
        self._clock = corpus.clock(clip)
        self._stored = stored

    def adding(self, marks: Sequence[Mark], overlap: bool, spared: Spared) -> Edit:
        """Return the edit that adds marks. Each takes its frames from its subject's other labels, or ``overlap``s."""
        untouchable = self._marks(label for label in self._stored if _is_spared(label, spared))
        spared_marks: list[Mark] = []
        given: list[Mark] = []
        for key, group in _by_key(marks).items():
            rivals = [] if overlap else [mark for mark in untouchable if _are_rivals(_key(mark), key)]
            spared_marks += self._parts(rivals, _frames_of(group), keep_inside=True)
            given += self._parts(group, _frames_of(rivals), keep_inside=False)
        given_frames = {key: _frames_of(group) for key, group in _by_key(given).items()}

        def taken_from(key: _LabelKey) -> Intervals:
            taken = Intervals()
            for given_key, frames in given_frames.items():
                if not overlap and _are_rivals(given_key, key):
                    taken |= frames
            return taken

        return replace(self._edit(given, taken_from), spared=as_bouts(self._corpus, spared_marks))

    def clearing(self, ranges: Sequence[FrameRange], only: str | None, spared: Spared) -> Edit:
        """Return the edit that takes all labels off some frames, or ``only`` one."""
        cleared = Intervals((frames.start, frames.stop) for frames in ranges)
        meant = [label for label in self._stored if only is None or label.label.casefold() == only.casefold()]
        untouchable = [label for label in meant if _is_spared(label, spared)]
        others = ClipLabels(self._corpus, self._clip, [label for label in meant if not _is_spared(label, spared)])
        spared_marks = self._parts(self._marks(untouchable), cleared, keep_inside=True)
        return replace(others._edit([], lambda _: cleared), spared=as_bouts(self._corpus, spared_marks))

    def relabelling(self, marks: Sequence[Mark], label: str | None) -> Edit:
        """Return the edit that gives these very marks another label, or removes them. No other label is touched.

        A mark whose label is empty has none yet.
        """
        frames_by_key = {key: _frames_of(group) for key, group in _by_key(marks).items()}
        given = [mark for mark in marks if not mark.label]
        for key, group in _by_key(self._marks(self._stored)).items():
            given += self._parts(group, frames_by_key.get(key, Intervals()), keep_inside=True)
        given = [] if label is None else [replace(mark, label=label, from_state=False) for mark in given]
        return self._edit(given, lambda key: frames_by_key.get(key, Intervals()))

    def _edit(self, given: Sequence[Mark], taken_from: Callable[[_LabelKey], Intervals]) -> Edit:
        """Return the edit that takes some frames from each label, and then adds marks.

        A stored label that shares frames with a mark of its own name is written again, as part of this change. So
        undoing the change that first made it cannot take these frames away.
        """
        given_by_key = _by_key(given)
        stored_by_key = defaultdict[_LabelKey, list[StoredLabel]](list)
        for label in self._stored:
            stored_by_key[_key(label)].append(label)
        edit = Edit(self._clip, added=[], removed=[])
        for key in sorted(stored_by_key.keys() | given_by_key.keys()):
            new = given_by_key.get(key, [])
            taken = taken_from(key)
            touched = _meeting(stored_by_key[key], taken | _frames_of(new))
            before = self._marks(touched)
            after = self._joined([*self._parts(before, taken, keep_inside=False), *new])
            edit.removed.extend(touched)
            edit.added.extend(after)
            edit.gained.extend(as_bouts(self._corpus, self._parts(after, _frames_of(before), keep_inside=False)))
            edit.lost.extend(as_bouts(self._corpus, self._parts(before, _frames_of(after), keep_inside=False)))
        return edit

    def _joined(self, marks: Sequence[Mark]) -> list[Mark]:
        """Join marks of one label. Those from states stay apart from the others, and yield their frames to them."""
        by_hand = [mark for mark in marks if not mark.from_state]
        from_states = [mark for mark in marks if mark.from_state]
        from_states = self._parts(from_states, _frames_of(by_hand), keep_inside=False)
        return as_bouts(self._corpus, by_hand) + as_bouts(self._corpus, from_states)

    def _marks(self, stored: Iterable[StoredLabel]) -> list[Mark]:
        return [as_mark(self._clip, label) for label in stored]

    def _parts(self, marks: Iterable[Mark], frames: Intervals, keep_inside: bool) -> list[Mark]:
        """Return the parts of marks inside or outside some frames."""
        parts = []
        for mark in marks:
            # A state may have thousands of stretches in a clip, so each mark is compared only with those that it meets.
            first = frames.stops.searchsorted(mark.frames.start, side="right")
            after_last = frames.starts.searchsorted(mark.frames.stop, side="left")
            if first == after_last:
                parts += [] if keep_inside else [mark]
                continue
            met = Intervals.between(frames.starts[first:after_last], frames.stops[first:after_last])
            own = _frames_of([mark])
            spans = own & met if keep_inside else own - met
            parts += [self._part(mark, start, stop) for start, stop in spans]
        return parts

    def _part(self, mark: Mark, start: int, stop: int) -> Mark:
        """Return some frames of a mark. An end that has not moved keeps its own time, which may lie between frames."""
        begins, ends = self._clock.seconds(start, stop)
        if start == mark.frames.start:
            begins = mark.start
        if stop == mark.frames.stop:
            ends = mark.end
        return replace(mark, frames=FrameRange(self._clip, start, stop), start=begins, end=ends)


def _is_spared(label: StoredLabel, spared: Spared) -> bool:
    return spared == "all" or (spared == "by hand" and not label.from_state)


def _key(label: Mark | StoredLabel) -> _LabelKey:
    return _LabelKey(label.subject.casefold(), label.label.casefold())


def _are_rivals(first: _LabelKey, second: _LabelKey) -> bool:
    return first.subject == second.subject and first.label != second.label


def _by_key(marks: Iterable[Mark]) -> dict[_LabelKey, list[Mark]]:
    groups = defaultdict[_LabelKey, list[Mark]](list)
    for mark in marks:
        groups[_key(mark)].append(mark)
    return groups


def _frames_of(marks: Iterable[Mark]) -> Intervals:
    return Intervals((mark.frames.start, mark.frames.stop) for mark in marks)


def _meeting(stored: Sequence[StoredLabel], frames: Intervals) -> list[StoredLabel]:
    """Return the labels that have any of these frames."""
    before_starts = frames.total_before([label.start_frame for label in stored])
    before_stops = frames.total_before([label.stop_frame for label in stored])
    return [label for label, meets in zip(stored, before_stops > before_starts, strict=True) if meets]
