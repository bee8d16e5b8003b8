"""`classify` and `predictions`."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from slowsight.api.arguments import features_in, seconds_in
from slowsight.api.base import PathLike, StoreBase, WhichModel
from slowsight.api.options import (
    INPUT,
    NAME,
    POSITIVE_NUMBER,
    SWITCH,
    Option,
)
from slowsight.api.registry import Gives, HelpSection, question
from slowsight.core.errors import SettingsError

if TYPE_CHECKING:
    import pandas as pd


class ClassifyMethods(StoreBase):
    @question(
        "Learn from a few labelled ranges, and label every frame. Without a file, use the store's labels.",
        HelpSection.WHEN,
        Gives.LABELLED_BOUTS,
        Option("labels", INPUT, metavar="LABELS.csv", positional=True, flags=("--labels",)),
        Option(
            "min_confidence",
            POSITIVE_NUMBER,
            "Leave frames without a label where the confidence is under this, such as 0.5. By default all get one.",
        ),
        Option("keep_as", NAME, "Keep the classifier under this name, so that each run applies it to new clips."),
        Option("replace", SWITCH, "With --keep-as: replace a classifier of the same name, and its labels."),
        title="Bouts",
        columns=["label", "confidence"],
        writes=True,
    )
    def classify(
        self,
        labels: "PathLike | pd.DataFrame | None" = None,
        *,
        within: str | Iterable[str] | None = None,
        by: str | None = None,
        shortest: float | str | None = None,
        min_confidence: float | None = None,
        keep_as: str | None = None,
        replace: bool = False,
        html: PathLike | None = None,
        model: WhichModel = None,
        encoding: str | None = None,
    ) -> "pd.DataFrame":
        """Learn from a few labelled ranges, and label every frame, also of other animals and rigs.

        Parameters
        ----------
        labels
            A file or a DataFrame, in a form that docs/labels.md describes. By default, the stored `labels`. A
            single label is learned against the rest of its clips, which is called "other". Labels that overlap are
            each learned and predicted.
        within
            The clips, globs or ranges to label. The labels may be of other footage. The classifier also learns from
            the unlabelled frames of these clips.
        by
            Whether to go only by "appearance", only by "motion", or by the source of features of this name. By
            default, cross-validation chooses between appearance and motion.
        shortest
            The least length of a bout, in seconds or as ``"2min"``.
        min_confidence
            A number between 0 and 1. Frames with less confidence, such as those that fit no label, get an empty label.
        keep_as
            A name under which to keep the classifier in the store. Each `run` then applies it to new clips that match
            ``within``, and `predictions` gives its bouts.
        replace
            Whether a classifier that is kept under that name may be replaced, with its labels.
        html
            A file in which to write a timeline.
        model
            A model's id, its first few letters, or one of `models`. By default, the current model.
        encoding
            The file's text encoding. By default it is detected.

        Returns
        -------
        pandas.DataFrame
            Bouts that cover every frame, with ``label`` and ``confidence``, which is low on footage unlike any that was
            labelled. The label is empty where a subject was not found. If labels overlap, the column ``behaviour``
            names sets of labels that exclude each other, and the bouts of each set cover every frame.

            ``attrs`` has what it was ``learned_from``, and the ranges that are most worth labelling next, ``to_label``.
            Its ``accuracy`` has a row for each label, with the predicted ``seconds``. The accuracy is measured on
            animals that are held out. If the labels do not allow that, and some clips have no labels, it is None, and
            ``untested`` counts those clips. ``tested`` says so in words.

        Examples
        --------
        >>> import pandas as pd
        >>> labels = pd.DataFrame({"clip": "porch.mkv", "start": [2, 6], "end": [3, 7], "label": "visitor"})
        >>> bouts = slowsight.open("porch").classify(labels)
        >>> bouts[bouts.label == "visitor"].start.round().tolist()
        [2.0, 6.0, 10.0]
        """
        from slowsight.api.labels import given_or_stored
        from slowsight.corpus.within import names_in
        from slowsight.questions.classify.job import (
            ClassifierJob,
            ClassifierRequest,
            absent_labels,
            require_free_name,
        )

        if min_confidence is not None and min_confidence >= 1:
            raise SettingsError(f"min_confidence is a number between 0 and 1, such as 0.5, not {min_confidence}.")
        request = ClassifierRequest(
            by=features_in("by", by),
            shortest=seconds_in("shortest", shortest),
            within=names_in(within),
            min_confidence=min_confidence,
        )
        inquiry = self._inquiry(request.within, html, model)
        inquiry.go_by(request.by, whole_clips=True)
        corpus = inquiry.corpus
        if keep_as is not None:
            require_free_name(corpus, keep_as, replace)
        marks = given_or_stored(corpus, labels, encoding).marks
        job = ClassifierJob(corpus, inquiry.ranges, marks, request)
        with self._engine() as engine:
            inquiry.store_features(engine, request.by)
            training = job.train(engine)
            if keep_as is None:
                table = job.classify(training, engine)
                return inquiry.bouts("classify", table, absent_labels(table))
            with corpus.storage.writing(self._connection.wait):
                require_free_name(corpus, keep_as, replace)  # Another call may have taken the name by now.
                with job.keeping(training, keep_as, engine) as table:
                    return inquiry.bouts("classify", table, absent_labels(table))

    @question(
        "Give the bouts of a kept classifier.",
        HelpSection.WHEN,
        Gives.LABELLED_BOUTS,
        Option("classifier", NAME, positional=True),
        title="Bouts",
        columns=["label", "confidence"],
    )
    def predictions(
        self,
        classifier: str | None = None,
        *,
        within: str | Iterable[str] | None = None,
        html: PathLike | None = None,
        model: WhichModel = None,
    ) -> "pd.DataFrame":
        """Give the bouts of a classifier that the store keeps. Bouts that no run has stored are computed.

        Parameters
        ----------
        classifier
            The name that `classify` was given as ``keep_as``. It may be left out if there is only one.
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
        >>> _ = store.classify("labels.csv", keep_as="days")
        >>> store.predictions("days", within="day2.mp4").label.tolist()
        ['b']
        """
        from slowsight.api.outputs import drawable_bouts
        from slowsight.core.text import short_list
        from slowsight.corpus.ranges import sightings
        from slowsight.corpus.within import scope
        from slowsight.questions.classify.job import (
            absent_labels,
            kept_predictions,
        )
        from slowsight.stages.final_bouts import split_by_frames, with_final_bouts
        from slowsight.stages.kept import kept_for, model_for
        from slowsight.store import classifiers

        page = self._connection.page_path(html)
        corpus = self._corpus(model)
        record = classifiers.read(corpus.storage, classifier)
        clips = corpus.embedded_clips(with_dropped=True)
        if within is None:
            clips = kept_for(corpus, record, clips)
            if not clips:
                raise SettingsError(
                    f"No clip matches {short_list(record.within or [])}, for which {record.name!r} was kept."
                )
        ranges, final = split_by_frames(corpus, record, scope(corpus, clips, within))
        with self._engine() as engine:
            table = kept_predictions(corpus, record, model_for(corpus, record), ranges, engine)
        table = with_final_bouts(corpus, record, table, final)
        return drawable_bouts(corpus, table, page, "predictions", sightings(ranges + final), absent_labels(table))
