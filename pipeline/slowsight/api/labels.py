"""`labels`, `add_labels` and `attach_labels`."""

import uuid
from collections.abc import Iterable
from numbers import Real
from typing import TYPE_CHECKING, NamedTuple

from slowsight.annotations import apart, editing, stored
from slowsight.annotations.marks import Mark, cut_marks, mark_table
from slowsight.api.base import PathLike, StoreBase
from slowsight.api.outputs import drawable_bouts
from slowsight.core.errors import SettingsError
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange
from slowsight.corpus.within import scope
from slowsight.store.labels import LabelSet

if TYPE_CHECKING:
    import pandas as pd

    from slowsight.annotations.tables.placing import MatchedTable

_LONGEST_SHIFT = 1e12  # Seconds. It refuses infinity, and leaves times their precision.


class LabelMethods(StoreBase):
    def labels(self, *, within: str | Iterable[str] | None = None, with_apart: bool = False) -> "pd.DataFrame":
        """Give the labels that the store keeps, whether they were made in `explore` or came from `add_labels`.

        Parameters
        ----------
        within
            Clips, globs or ranges, to which the labels are cut. By default, every clip.
        with_apart
            Whether to add the labels that are kept apart because their footage has gone or changed, as a backup must.

        Returns
        -------
        pandas.DataFrame
            A bout for each labelled range, with its ``label``, and its ``subject`` if any label names one. With
            ``with_apart``, ``footage`` says what each was made on, and ``kept_apart`` says why any are kept apart.

        Examples
        --------
        >>> len(slowsight.open("lab").labels())
        0
        """
        corpus = Corpus(self._existing())
        table = _stored_bouts(corpus, within, warn=not with_apart)
        if not with_apart:
            return table
        from slowsight.annotations.backup import with_footage
        from slowsight.annotations.tables.joined import without_metadata

        table = with_footage(corpus, without_metadata(corpus, table))  # A backup may go to a store with other metadata.
        apart_sets = stored.apart_sets(corpus)
        return apart.with_rows_of(corpus, table, apart_sets) if apart_sets else table

    def add_labels(self, labels: "PathLike | pd.DataFrame", *, encoding: str | None = None) -> "pd.DataFrame":
        """Add labels to the stored labels. This needs no lock, and adding a table twice changes nothing.

        Parameters
        ----------
        labels
            A file or a DataFrame, in a form that docs/labels.md describes. A backup's kept-apart rows stay apart.
        encoding
            The file's text encoding. By default it is detected.

        Returns
        -------
        pandas.DataFrame
            All of the store's labels, as from `labels`.

        Examples
        --------
        >>> store = slowsight.open("lab")
        >>> store.add_labels("labels.csv").label.tolist()
        ['a', 'b', 'c']
        >>> store.classify().label.tolist()
        ['a', 'b', 'c']
        """
        corpus = Corpus(self._existing())
        given = read_table(corpus, labels, encoding)
        change_id = uuid.uuid4().hex
        editing.add(corpus, change_id, given.marks, overlap=True)
        apart.restore(corpus, change_id, given.apart)
        return _stored_bouts(corpus)

    def attach_labels(self, name: str, clip: str, *, shift: float = 0.0) -> "pd.DataFrame":
        """Put labels that are kept apart on a clip, when you know that it shows what was labelled.

        Parameters
        ----------
        name
            The clip that the labels were made on, or their ``footage``, as ``labels(with_apart=True)`` lists them.
        clip
            The clip to put the labels on.
        shift
            The seconds to add to the labels' times, such as -10 if ten seconds were cut from the start.

        Returns
        -------
        pandas.DataFrame
            All of the store's labels, as from `labels`.

        Examples
        --------
        >>> import numpy as np, pandas as pd
        >>> store = slowsight.open("new")
        >>> _ = store.ingest({"night": np.zeros((50, 8, 8), np.uint8)}, fps=10)
        >>> _ = store.add_labels(pd.DataFrame({"start": [2], "end": [3], "label": "rest"}))
        >>> _ = store.ingest({"night": np.zeros((40, 8, 8), np.uint8)}, fps=10)
        >>> store.attach_labels("night", "night", shift=-1).start.tolist()
        [1.0]
        """
        if not (isinstance(shift, Real) and abs(shift) < _LONGEST_SHIFT):
            raise SettingsError(f"shift is a number of seconds, not {shift!r:.40}.")
        corpus = Corpus(self._existing())
        apart.attach(corpus, name, corpus.clip(clip), float(shift))
        return _stored_bouts(corpus)


def _stored_bouts(corpus: Corpus, within: str | Iterable[str] | None = None, warn: bool = False) -> "pd.DataFrame":
    """Return the stored labels as bouts, cut to ``within``. If asked, warn of labels that are kept apart."""
    marks = stored.marks_of_store(corpus, warn)
    if within is None:
        clips = {mark.frames.clip.name: mark.frames.clip for mark in marks}
        looked_at = [FrameRange.whole(clip) for clip in clips.values()]
    else:
        looked_at = scope(corpus, corpus.clips, within)
        marks = cut_marks(corpus, marks, looked_at)
    return drawable_bouts(corpus, mark_table(marks), None, "labels", looked_at)


class TableOfLabels(NamedTuple):
    """What a table would add: ``marks`` on clips, and labels that stay ``apart``."""

    table: "MatchedTable"
    marks: list[Mark]
    apart: list[LabelSet]


def read_table(
    corpus: Corpus, labels: "PathLike | pd.DataFrame", encoding: str | None, called: str = ""
) -> TableOfLabels:
    """Read a table that is to be added to the stored labels. Nothing is written."""
    from slowsight.annotations.matching import read_marks

    table = read_marks(corpus, labels, encoding, called)
    apart_sets = apart.parse_rows(table.apart)
    if not (table.marks or apart_sets):
        raise SettingsError("The table has no labels to add.")
    returned, still_apart = apart.sort_backup(corpus, apart_sets)
    return TableOfLabels(table, [*table.marks, *returned], still_apart)


def given_or_stored(corpus: Corpus, labels: "PathLike | pd.DataFrame | None", encoding: str | None) -> "MatchedTable":
    """Return the labels in a table, or else the labels that the store keeps."""
    from slowsight.annotations.matching import read_marks
    from slowsight.annotations.tables.placing import MatchedTable

    if labels is not None:
        return read_marks(corpus, labels, encoding)
    marks = stored.marks_of_store(corpus)
    if not marks:
        raise SettingsError("This store has no labels. Name a file of them, or make some with `slowsight explore`.")
    return MatchedTable(marks, looked_at=[], unmatched=[])
