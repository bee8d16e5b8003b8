"""`evaluate` and `diagnose`."""

from typing import TYPE_CHECKING, Any

from slowsight.api.base import PathLike, StoreBase, WhichModel
from slowsight.api.options import COUNT, INPUT, Option
from slowsight.api.registry import Gives, HelpSection, question

if TYPE_CHECKING:
    import pandas as pd


class EvaluateMethods(StoreBase):
    @question(
        "Score the model against labels, beside raw pixels and chance.",
        HelpSection.JUDGE,
        Gives.RECORD,
        Option("labels", INPUT, "A table with clip and label, and perhaps start and end. Default: the store's labels."),
        Option("shots", COUNT, "The number of examples of each label, for the few-shot accuracy. Default: 4."),
    )
    def evaluate(
        self,
        labels: "PathLike | pd.DataFrame | None" = None,
        *,
        shots: int = 4,
        model: WhichModel = None,
        encoding: str | None = None,
    ) -> dict[str, Any]:
        """Score a model against labels, beside raw pixels and chance.

        Parameters
        ----------
        labels
            A file or a DataFrame with the columns ``clip`` and ``label``, and perhaps ``start`` and ``end``, or in
            another form that docs/labels.md describes. By default, the stored `labels`.
        shots
            The examples of each label for the few-shot accuracy.
        model
            A model's id, its first few letters, or one of `models`. By default, the current model.
        encoding
            The file's text encoding. By default it is detected.

        Returns
        -------
        dict
            The ``scores`` of the model and of pixels, and the other keys that docs/commands.md lists.

        Examples
        --------
        >>> found = slowsight.open("lab").evaluate("labels.csv")
        >>> found["labels"], list(found["scores"])
        (3, ['model', 'pixels'])
        """
        from slowsight.api.labels import given_or_stored
        from slowsight.questions.evaluate.evaluate import evaluate

        corpus = self._corpus(model)
        table = given_or_stored(corpus, labels, encoding)
        with self._engine() as engine:
            return evaluate(corpus, table.marks, shots, engine, table.unmatched)

    @question("Check the paper's hypotheses, and help to choose lags.", HelpSection.JUDGE, Gives.TABLE)
    def diagnose(self, *, model: WhichModel = None) -> "pd.DataFrame":
        """Check the paper's hypotheses on the store's clips.

        Parameters
        ----------
        model
            A model's id, its first few letters, or one of `models`. By default, the current model.

        Returns
        -------
        pandas.DataFrame
            Each layer's ``k`` and ``s`` with their standard errors: by position, by time, and against lag.

        Examples
        --------
        >>> sorted(set(slowsight.open("lab").diagnose()["check"]))
        ['lag', 'position', 'time']
        """
        from slowsight.corpus.ranges import FrameRange
        from slowsight.model.fitting.diagnose import diagnose

        corpus = self._corpus(model)
        wholes = corpus.having_frames([FrameRange.whole(clip) for clip in corpus.usable_clips()])
        clips = [corpus.footage(whole).clip for whole in wholes]
        with self._engine() as engine:
            return diagnose(corpus.model, clips, engine)
