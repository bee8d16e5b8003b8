"""Reading the store's own labels: those that lie on its clips, and those that are kept apart."""

from collections.abc import Callable, Collection, Iterable, Sequence
from functools import partial

from slowsight.annotations.footage import as_bouts, as_mark, sort_out
from slowsight.annotations.marks import Mark
from slowsight.annotations.upgrade import History
from slowsight.core.logs import log
from slowsight.core.text import count, short_list
from slowsight.corpus.corpus import Corpus
from slowsight.store import labels, named_labels
from slowsight.store.labels import LabelSet, footage_id
from slowsight.store.records import ClipRecord


def label_sets(corpus: Corpus, is_wanted: Callable[[str], bool] = lambda _: True) -> list[LabelSet]:
    """Return the labels on each footage whose id ``is_wanted``, in order of name."""
    return _read_sets(corpus, filter(is_wanted, labels.labelled_ids(corpus.storage)), is_wanted)


def label_sets_on(corpus: Corpus, footage_ids: Collection[str]) -> list[LabelSet]:
    """Return the labels on the footage of these ids, in order of name. No other footage is even listed."""
    return _read_sets(corpus, footage_ids, lambda labelled_id: labelled_id in footage_ids)


def _read_sets(corpus: Corpus, wanted_ids: Iterable[str], is_wanted: Callable[[str], bool]) -> list[LabelSet]:
    """Return the labels in the folders of ``wanted_ids``, and those of format 1 whose footage ``is_wanted``."""
    storage = corpus.storage
    history = History(corpus)
    old_sets = []
    for folder in named_labels.read_all(storage):
        old_sets += history.bind(folder)
    read_sets = storage.files.each(partial(labels.read, storage), sorted(wanted_ids))
    sets = [label_set for label_set in read_sets if label_set is not None]
    # An upgrade that was stopped has left some labels in both forms.
    upgraded_ids = {label_set.footage.id for label_set in sets}
    for label_set in old_sets:
        if is_wanted(label_set.footage.id) and label_set.footage.id not in upgraded_ids:
            sets.append(label_set)
    return sorted(sets, key=lambda label_set: (label_set.footage.name, label_set.footage.id))


def apart_sets(corpus: Corpus) -> list[LabelSet]:
    """Return the labels that are kept apart. The others are not read."""
    usable_ids = {footage_id(clip) for clip in corpus.clips}
    return label_sets(corpus, lambda labelled_id: labelled_id not in usable_ids)


def marks_of_store(corpus: Corpus, warn: bool = True) -> list[Mark]:
    """Return the labels that lie on the clips, as bouts."""
    marks, apart = sort_out(corpus, label_sets(corpus))
    if apart and warn:
        log.warning("%s", apart_sentence(apart))
    return as_bouts(corpus, marks)


def marks_of_clip(corpus: Corpus, clip: ClipRecord) -> list[Mark]:
    """Return the labels that lie on one clip, as bouts."""
    marks = []
    for label_set in label_sets_on(corpus, {footage_id(clip)}):
        marks += [as_mark(clip, label) for label in label_set.labels]
    return as_bouts(corpus, marks)


def total(sets: Iterable[LabelSet]) -> int:
    return sum(len(label_set.labels) for label_set in sets)


def apart_sentence(apart: Sequence[LabelSet]) -> str:
    names = sorted({label_set.footage.name for label_set in apart})
    return (
        f"Kept apart, and not used, because the footage has gone or changed: {count(total(apart), 'label')} of "
        f"{short_list(names)}. `slowsight labels --apart` lists them."
    )
