"""`labels` and `add_labels`."""

import uuid
from collections.abc import Iterable
from typing import TYPE_CHECKING

from slowsight.api.base import PathLike, StoreBase
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange
from slowsight.corpus.within import by_clip, scope
from slowsight.errors import SettingsError

if TYPE_CHECKING:
    import pandas as pd

    from slowsight.timeline.labels import Row


class LabelMethods(StoreBase):
    def labels(self, *, within: str | Iterable[str] | None = None) -> "pd.DataFrame":
        """Give the labels that the store keeps: those made in `explore`, and those from `add_labels`.

        Parameters
        ----------
        within
            Clips, globs or ranges, to which the labels are cut. By default, every clip.

        Returns
        -------
        pandas.DataFrame
            A bout for each labelled range, with its ``label``.

        Examples
        --------
        >>> len(slowsight.open("lab").labels())
        0
        """
        from slowsight.corpus.bouts import bout_table, bouts_of
        from slowsight.timeline import labelling

        corpus = Corpus(self._existing())
        wanted = {own[0].clip.name: own for own in by_clip(scope(corpus, corpus.clips, within))}
        ranges = (
            (shared, {"label": label})
            for frames, label in labelling.of_store(corpus)
            for part in wanted.get(frames.clip.name, ())
            if (shared := frames & part)
        )
        return bout_table(bouts_of(corpus, ranges), ["label"]).astype({"label": str})

    def add_labels(self, labels: "PathLike | pd.DataFrame", *, encoding: str | None = None) -> "pd.DataFrame":
        """Keep labels in the store, beside those that it has. It needs no lock, and adding them twice changes nothing.

        Parameters
        ----------
        labels
            A file or a DataFrame, in a form that docs/labels.md describes.
        encoding
            That of the file, if it is not UTF-8, UTF-16 or Windows-1252.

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
        from slowsight.timeline import labelling

        corpus = Corpus(self._existing())
        labelling.put(corpus, uuid.uuid4().hex, ranges_in(corpus, labels, encoding), overlap=True)
        return self.labels()


def ranges_in(corpus: Corpus, labels: "PathLike | pd.DataFrame", encoding: str | None) -> list[tuple[FrameRange, str]]:
    """Return each range in a table of labels, with its label."""
    from slowsight.timeline.matching import read_bouts

    if (table := read_bouts(corpus, labels, encoding)).empty:
        raise SettingsError("The table has no labels to add.")
    columns = table["clip"], table.start_frame.tolist(), table.stop_frame.tolist(), table.iloc[:, -1]
    return [
        (FrameRange(corpus.names.one(name), start, stop), str(label))
        for name, start, stop, label in zip(*columns, strict=True)
    ]


def given_or_stored(corpus: Corpus, labels: "PathLike | pd.DataFrame | None", encoding: str | None) -> "list[Row]":
    from slowsight.timeline import labelling
    from slowsight.timeline.labels import read_labels

    return labelling.rows(corpus) if labels is None else read_labels(labels, encoding)
