"""`classify` and `predictions`, and what a run does for kept classifiers."""

from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING, Literal

from slowsight.api.base import PathLike, StoreBase, WhichModel, require_way
from slowsight.api.export import PAGE_SUFFIXES
from slowsight.api.labels import given_or_stored
from slowsight.api.timeline import shown
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.times import duration
from slowsight.corpus.within import by_clip, names_in, scope
from slowsight.errors import SettingsError
from slowsight.logs import log
from slowsight.store import classifiers
from slowsight.store.classifiers import ClassifierRecord
from slowsight.store.kinds import PREDICTIONS
from slowsight.store.records import ClipRecord, name_id
from slowsight.text import count, some

if TYPE_CHECKING:
    import pandas as pd

    from slowsight.stages.run import Run


class ClassifyMethods(StoreBase):
    def classify(
        self,
        labels: "PathLike | pd.DataFrame | None" = None,
        *,
        within: str | Iterable[str] | None = None,
        by: Literal["appearance", "motion"] | None = None,
        shortest: float | str | None = None,
        keep: str | None = None,
        html: PathLike | None = None,
        model: WhichModel = None,
        encoding: str | None = None,
    ) -> "pd.DataFrame":
        """Learn from a few labelled ranges, and give every frame one label.

        Parameters
        ----------
        labels
            A file or a DataFrame, in a form that docs/labels.md describes. By default, the store's own `labels`. A
            single label is learned against the rest of its clips, which is called "other". Frames with several labels
            are not learned from.
        within
            The clips, globs or ranges to label. The labels may be of other footage.
        by
            Whether to go only by how frames look, or only by how they move. By default, cross-validation chooses.
        shortest
            The least length of a bout, in seconds or as ``"2min"``.
        keep
            A name under which to keep the classifier in the store. Each `run` then applies it to new clips that match
            ``within``, and `predictions` gives its bouts.
        html
            A file in which to write a timeline.
        model
            An id, its first few letters, or one of `models`. By default, the current one.
        encoding
            That of the file of labels, if it is not UTF-8, UTF-16 or Windows-1252.

        Returns
        -------
        pandas.DataFrame
            Bouts that cover every frame, with ``label`` and ``confidence``. The label is empty where a subject was not
            found. ``attrs`` has the ``features`` that were chosen, each label's cross-validated ``accuracy``, and the
            ranges that are most worth labelling next, ``to_label``.

        Examples
        --------
        >>> import pandas as pd
        >>> labels = pd.DataFrame({"clip": "porch.mkv", "start": [2, 6], "end": [3, 7], "label": "visitor"})
        >>> bouts = slowsight.open("porch").classify(labels)
        >>> bouts[bouts.label == "visitor"].start.round().tolist()
        [2.0, 6.0, 10.0]
        """
        from slowsight.stages.features import store_if_free
        from slowsight.timeline import covering, kept
        from slowsight.timeline.classify import labelled_ranges, labelled_table, rule_of
        from slowsight.timeline.training import train

        by, seconds = require_way(by), None if shortest is None else duration("shortest", shortest, zero=True)
        if keep is not None and not (isinstance(keep, str) and keep.strip()):
            raise SettingsError(f"keep is the name under which to keep the classifier, not {keep!r:.40}.")
        page, corpus = self._output(html, PAGE_SUFFIXES) if html else None, self._corpus(model)
        ranges = scope(corpus, corpus.embedded_clips(), within := names_in(within))
        labelled = labelled_ranges(corpus, given_or_stored(corpus, labels, encoding))
        with_track = all(frames.clip.has_track for frames in (*ranges, *(frames for frames, _ in labelled)))
        with self._engine() as engine:
            store_if_free(corpus, ranges, engine)
            trained = train(corpus, labelled, by, with_track, engine)
            if untested := [row["label"] for row in trained.accuracy if row["accuracy"] is None]:
                log.warning("One range is too few to measure accuracy. Label another of %s.", some(untested))
            if keep is None:
                table = covering.covered(corpus, ranges, rule_of(trained, seconds), engine, "Classifying")
                return shown(corpus, labelled_table(corpus, table, trained, labelled), page, "classify")
            record = kept.record_of(corpus, trained, labelled, name=keep, within=within, by=by, shortest=seconds)
            with corpus.storage.writing(self._wait):
                kept.keep(corpus, record, [own[0].clip for own in by_clip(ranges)], engine)
            return shown(corpus, kept.predictions(corpus, record, ranges, engine), page, "classify")

    def predictions(
        self,
        classifier: str | None = None,
        *,
        within: str | Iterable[str] | None = None,
        html: PathLike | None = None,
        model: WhichModel = None,
    ) -> "pd.DataFrame":
        """Give the bouts of a classifier that the store keeps. Those that no run has stored are computed.

        Parameters
        ----------
        classifier
            The name that `classify` was given as ``keep``. It may be left out if there is only one.
        within
            The clips, globs or ranges to label. By default, the clips that it was kept for.
        html, model
            As for `classify`.

        Returns
        -------
        pandas.DataFrame
            As from `classify`.

        Examples
        --------
        >>> store = slowsight.open("lab")
        >>> _ = store.classify("labels.csv", keep="days")
        >>> store.predictions("days", within="day2.mp4").label.tolist()
        ['b']
        """
        from slowsight.timeline import kept

        page, corpus = self._output(html, PAGE_SUFFIXES) if html else None, self._corpus(model)
        record, clips = classifiers.read(corpus.storage, classifier), corpus.embedded_clips()
        if within is None and not (clips := _kept_for(corpus, record, clips)):
            raise SettingsError(f"No clip matches {some(record.within or [])}, for which {record.name!r} was kept.")
        with self._engine() as engine:
            table = kept.predictions(corpus, record, scope(corpus, clips, within), engine)
        return shown(corpus, table, page, "predictions")


def _kept_for(corpus: Corpus, record: ClassifierRecord, clips: list[ClipRecord]) -> list[ClipRecord]:
    names = set()
    for name in record.within or ():
        with suppress(SettingsError):  # A clip that it was kept for may have been removed.
            names |= {frames.clip.name for frames in scope(corpus, clips, name)}
    return [clip for clip in clips if record.within is None or clip.name in names]


def apply_kept(run: "Run", corpus: Corpus) -> None:
    """Store each kept classifier's bouts for the clips that lack them. One that cannot be used only gives a warning."""
    records, damaged = classifiers.read_all(corpus.storage)
    for item in damaged:
        run.warn(f"The classifier in {item.path} is damaged, and was not applied. Put it back from a backup.")
    embedded = corpus.clips_by_embedding()[0] if records else []
    for record in records.values():
        stored = corpus.storage.clip_versions(PREDICTIONS, model=corpus.model_id, classifier=name_id(record.name))
        wanted = _kept_for(corpus, record, embedded)
        if clips := [clip for clip in wanted if (clip.id, clip.version) not in stored]:
            from slowsight.timeline import kept

            log.info("Classifying %s by %s.", count(len(clips), "clip"), some([record.name]))
            with run.timing("classify"):
                try:
                    learned = kept.for_model(corpus, record, run.engine)
                except SettingsError as error:
                    run.warn(str(error))
                    continue
                if learned is not record:
                    classifiers.write(corpus.storage, learned)
                kept.store_predictions(corpus, learned, clips, run.engine)
                run.record["counts"]["classified"] += len(clips)
