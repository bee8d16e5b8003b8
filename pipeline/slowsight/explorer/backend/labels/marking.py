"""Giving labels to frames, and taking that back."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Annotated

from pydantic import BaseModel, Field

from slowsight.annotations import editing
from slowsight.annotations.edits import Spared
from slowsight.annotations.label_list import LabelList
from slowsight.annotations.marks import Mark
from slowsight.core.errors import SettingsError
from slowsight.core.text import count
from slowsight.corpus.ranges import FrameRange
from slowsight.explorer.backend.answers import Answers, Shown
from slowsight.explorer.backend.held import HeldStore
from slowsight.explorer.backend.labels.held import HeldLabels
from slowsight.explorer.backend.labels.listing import Listing
from slowsight.explorer.backend.labels.outcomes import ChangeId, Outcome, outcome
from slowsight.store import labels
from slowsight.store.labels import footage_id
from slowsight.store.records import ClipRecord
from slowsight.store.templates import HASH

FootageId = Annotated[str, Field(pattern=f"^{HASH}$")]


class Selection(BaseModel):
    """Frames of a clip, which had this ``version`` when the page listed it."""

    clip: str
    start: int
    stop: int
    version: str


class LabelledSelection(Selection):
    """One labelled range. It has no ``label`` if that has just been removed."""

    label: str | None
    subject: str = ""


class Marking:
    """Every name that the page sends is taken as the label's present name, since it may be from before a renaming."""

    def __init__(self, store: HeldStore, answers: Answers, held: HeldLabels, listing: Listing) -> None:
        self._store = store
        self._answers = answers
        self._held = held
        self._listing = listing

    def mark(
        self,
        change: ChangeId,
        marks: list[Selection],
        label: str | None,
        overlap: bool = False,
        only: str | None = None,
        spare: bool = False,
    ) -> Outcome:
        """Give ranges a label, or clear them of all labels or ``only`` one. ``spare`` leaves those made by hand."""
        ranges = [self._frames(selection) for selection in marks]
        return self._put(change, ranges, label, overlap, "by hand" if spare else "none", only=only)

    def mark_shown(
        self, change: ChangeId, shown: Shown, label: str | None, overlap: bool = False, spare: bool = True
    ) -> Outcome:
        """Label all the stretches that the page shows of an answer, such as those of one state."""
        try:
            answer = self._answers.get(shown.answer)
        except SettingsError:
            return self._saved_earlier(change)
        table = self._answers.table(shown)
        if table.empty:
            raise SettingsError("These clips have been read again since the states were found. Find the states again.")
        names = self._store.corpus().names
        spans = zip(table["clip"], table["start_frame"].tolist(), table["stop_frame"].tolist(), strict=True)
        ranges = [FrameRange(names.one(clip), start, stop) for clip, start, stop in spans]
        saved = self._put(change, ranges, label, overlap, "by hand" if spare else "none", from_state=True)
        if answer.outdated:
            saved["notes"].append(f"This leaves out {count(len(answer.outdated), 'clip')} that changed or went.")
        return saved

    def relabel(self, change: ChangeId, marks: list[LabelledSelection], label: str | None) -> Outcome:
        """Give labelled ranges another label, or remove them. Other labels on the same frames stay."""
        corpus = self._store.corpus()
        ranges = [self._frames(selection) for selection in marks]
        label = None if label is None else editing.checked_name(label)
        with self._changing(frames.clip for frames in ranges) as label_list:
            meant = []
            for selection, frames in zip(marks, ranges, strict=True):
                old_label = label_list.present_name(selection.label or "")
                meant.append(Mark.of_frames(corpus.clock(frames.clip), frames, old_label, selection.subject))
            return outcome(editing.relabel(corpus, change, meant, label and label_list.present_name(label)))

    def undo(self, change: ChangeId, footage: list[FootageId] | None = None) -> None:
        """Take back a change on the ``footage`` that it reported. With none, take back whatever part was written."""
        storage = self._store.storage()
        with self._held.lock:
            entry = self._listing.to_undo(change)
            changed = labels.changed_by(storage, change, footage)
            is_renaming = entry is not None and entry.renamed is not None and not entry.is_joining
            if footage and not is_renaming:
                self._require_in_place(footage, changed)
            self._held.note_change(changed)
            try:
                labels.withdraw(storage, change, changed)
            except SettingsError:
                if not is_renaming:  # The list takes a renaming back all the same, by renaming again.
                    raise
            if entry is not None:
                self._listing.undo(entry)

    def _require_in_place(self, footage: list[str], changed: list[str]) -> None:
        if not changed:
            raise SettingsError("This is undone already, or its clip has been read again since.")
        if len(changed) < len(footage):
            raise SettingsError("Some of its clips have been read again or removed since, so this cannot be undone.")

    def _saved_earlier(self, change: str) -> Outcome:
        """Answer for a change whose states are no longer kept. It may have been saved with its reply lost."""
        footage = labels.changed_by(self._store.storage(), change)
        if not footage:
            raise SettingsError("Those states are no longer kept. Find the states again, and give the label again.")
        note = f"It reached {count(len(footage), 'clip')} before the explorer stopped. Check that those are all."
        return outcome(footage=footage, notes=[note]) | {"gained": None}

    def _put(
        self,
        change: str,
        ranges: list[FrameRange],
        label: str | None,
        overlap: bool,
        spared: Spared,
        only: str | None = None,
        from_state: bool = False,
    ) -> Outcome:
        corpus = self._store.corpus()
        label = None if label is None else editing.checked_name(label)
        with self._changing(frames.clip for frames in ranges) as label_list:
            if label is None:
                return outcome(editing.clear(corpus, change, ranges, only and label_list.present_name(only), spared))
            name = label_list.present_name(label)
            marks = (Mark.of_frames(corpus.clock(frames.clip), frames, name) for frames in ranges)
            given = [replace(mark, from_state=from_state) for mark in marks]
            return outcome(editing.add(corpus, change, given, overlap, spared))

    @contextmanager
    def _changing(self, clips: Iterable[ClipRecord]) -> Iterator[LabelList]:
        """Let a ``with`` block change the labels of some clips, and give it the list of labels."""
        distinct = {clip.name: clip for clip in clips}.values()
        with self._held.lock:
            for clip in distinct:
                self._require_ready(clip)
            label_list = self._listing.settle()
            self._held.note_change(map(footage_id, distinct))
            yield label_list

    def _require_ready(self, clip: ClipRecord) -> None:
        """Raise if a run that is under way has replaced the clip since the corpus was listed, or soon will."""
        corpus = self._store.corpus()
        source = corpus.storage.source(corpus.source_of(clip).name)
        stored_versions = [stored_clip.version for stored_clip in source.clips] if source else []
        if clip.version not in stored_versions:
            self._store.list_again()
            raise _read_again(clip)
        if corpus.tracks.awaits_crops(clip):
            raise SettingsError(
                f"The track of {clip.name} has been corrected, so it may show another animal soon. "
                "Finish the work in the view Set up, and then label it."
            )

    def _frames(self, selection: Selection) -> FrameRange:
        clip = self._store.clip(selection.clip)
        if clip.version != selection.version:
            raise _read_again(clip)
        return self._store.range(selection.clip, selection.start, selection.stop)


def _read_again(clip: ClipRecord) -> SettingsError:
    return SettingsError(
        f"{clip.name} has been read again, so these may be other frames now. Reload the page, and give the label again."
    )
