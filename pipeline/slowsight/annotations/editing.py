"""Changing the store's own labels."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

from slowsight.annotations.edits import ClipLabels, Edit, Spared
from slowsight.annotations.footage import as_stored, footage_of
from slowsight.annotations.marks import Mark
from slowsight.annotations.stored import label_sets, label_sets_on
from slowsight.annotations.upgrade import upgrade_labels
from slowsight.core.errors import SettingsError
from slowsight.core.text import shortened
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange, ranges_by_name
from slowsight.store import labels
from slowsight.store.labels import footage_id
from slowsight.store.records import ClipRecord

LONGEST_LABEL = 100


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


def add(corpus: Corpus, change_id: str, marks: Iterable[Mark], overlap: bool, spared: Spared = "none") -> list[Edit]:
    """Store marks, and return what that did on each clip.

    A mark takes its frames from the other labels of its subject, unless they may ``overlap`` or are ``spared``.
    """
    groups = _checked_by_clip(corpus, marks)
    upgrade_labels(corpus)

    def add_to_clip(group: list[Mark]) -> Edit:
        edit = _labels_before(corpus, change_id, group[0].frames.clip).adding(group, overlap, spared)
        return _write(corpus, change_id, edit)

    return list(corpus.storage.files.each(add_to_clip, groups))


def as_they_are(corpus: Corpus, marks: Iterable[Mark]) -> Iterator[tuple[ClipLabels, list[Mark]]]:
    """Yield each clip's present labels and its share of these marks, from which to tell what `add` would do."""
    groups = {footage_id(group[0].frames.clip): group for group in _checked_by_clip(corpus, marks)}
    stored = {label_set.footage.id: label_set.labels for label_set in label_sets_on(corpus, groups)}
    for labelled_id, group in groups.items():
        yield ClipLabels(corpus, group[0].frames.clip, stored.get(labelled_id, [])), group


def clear(
    corpus: Corpus, change_id: str, ranges: Iterable[FrameRange], only: str | None = None, spared: Spared = "none"
) -> list[Edit]:
    """Take all labels off some frames, or ``only`` one. Return what that did on each clip."""
    upgrade_labels(corpus)
    edits = []
    for group in ranges_by_name(ranges).values():
        edit = _labels_before(corpus, change_id, group[0].clip).clearing(group, only, spared)
        edits.append(_write(corpus, change_id, edit))
    return edits


def relabel(corpus: Corpus, change_id: str, marks: Iterable[Mark], label: str | None) -> list[Edit]:
    """Give stored marks another label, or remove them, as `ClipLabels.relabelling` says."""
    label = None if label is None else checked_name(label)
    groups = _by_clip(corpus, (replace(mark, subject=checked_subject(mark.subject)) for mark in marks))
    upgrade_labels(corpus)
    edits = []
    for group in groups:
        edit = _labels_before(corpus, change_id, group[0].frames.clip).relabelling(group, label)
        edits.append(_write(corpus, change_id, edit))
    return edits


def rename(corpus: Corpus, change_id: str, old: str, new: str) -> None:
    """Rename a label everywhere, also where it is kept apart. Other spellings of the new name become this one."""
    new = checked_name(new)
    names = {old.casefold(), new.casefold()}
    upgrade_labels(corpus)
    for label_set in label_sets(corpus):
        affected = [label for label in label_set.labels if label.label.casefold() in names and label.label != new]
        if affected:
            renamed = [label.model_copy(update={"id": "", "label": new}) for label in affected]
            labels.write(corpus.storage, change_id, label_set.footage, renamed, affected)


def _checked_by_clip(corpus: Corpus, marks: Iterable[Mark]) -> list[list[Mark]]:
    checked = (replace(mark, label=checked_name(mark.label), subject=checked_subject(mark.subject)) for mark in marks)
    return _by_clip(corpus, checked)


def _by_clip(corpus: Corpus, marks: Iterable[Mark]) -> list[list[Mark]]:
    by_clip = defaultdict[str, list[Mark]](list)
    for mark in marks:
        by_clip[mark.frames.clip.name].append(mark)
    for group in by_clip.values():
        corpus.tracks.require_crops(group[0].frames.clip)  # Until then, its name may mean either of two animals.
    return list(by_clip.values())


def _labels_before(corpus: Corpus, change_id: str, clip: ClipRecord) -> ClipLabels:
    """Return a clip's labels without this change, which is there already if it is being sent again."""
    label_set = labels.read(corpus.storage, footage_id(clip), without=change_id)
    return ClipLabels(corpus, clip, label_set.labels if label_set else [])


def _write(corpus: Corpus, change_id: str, edit: Edit) -> Edit:
    if edit.added or edit.removed:
        footage = footage_of(corpus, edit.clip)
        labels.write(corpus.storage, change_id, footage, map(as_stored, edit.added), edit.removed)
    return edit
