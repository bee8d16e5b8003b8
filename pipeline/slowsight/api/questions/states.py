"""`states`."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from slowsight.api.arguments import features_in, seconds_in
from slowsight.api.base import PathLike, StoreBase, WhichModel
from slowsight.api.options import (
    COUNT,
    DURATION,
    Option,
)
from slowsight.api.registry import Gives, HelpSection, question
from slowsight.core.errors import SettingsError

if TYPE_CHECKING:
    import pandas as pd


class StateMethods(StoreBase):
    @question(
        "Divide footage into recurring states, with no labels.",
        HelpSection.WHEN,
        Gives.LABELLED_BOUTS,
        Option("n", COUNT, "The number of states. By default it is chosen, from 1 to 8.", flags=("-n", "--n")),
        Option("shortest", DURATION, "The least length of a bout. Default: 0.5s."),
        title="Bouts",
        columns=["state"],
    )
    def states(
        self,
        n: int | None = None,
        *,
        within: str | Iterable[str] | None = None,
        by: str | None = None,
        shortest: float | str | None = None,
        html: PathLike | None = None,
        model: WhichModel = None,
    ) -> "pd.DataFrame":
        """Divide footage into recurring states, which the clips share. It needs no labels.

        Parameters
        ----------
        n
            The number of states. By default, the number from 1 to 8 that divides the footage most clearly.
        within
            As for `events`.
        by
            Whether to go only by "appearance", only by "motion", or by the source of features of this name. By
            default, by both appearance and motion.
        shortest
            The least length of a bout, in seconds or as ``"2min"``. By default, half a second.
        html
            A file in which to write a timeline, with examples of each state and the transitions.
        model
            A model's id, its first few letters, or one of `models`. By default, the current model.

        Returns
        -------
        pandas.DataFrame
            Bouts that cover every frame, with ``state`` and ``confidence``. State 0 takes the most time, and -1
            marks a subject that was not found. ``attrs["states"]`` has examples of each, and
            ``attrs["transitions"][a][b]`` is how often b follows a.

        Examples
        --------
        >>> states = slowsight.open("porch").states(2, by="appearance")
        >>> states.state.tolist()
        [0, 1, 0, 1, 0, 1, 0]
        >>> states.attrs["transitions"]
        [[0, 3], [3, 0]]
        """
        from slowsight.questions.states.states import MOST_STATES, states

        if n is not None and n > MOST_STATES:
            raise SettingsError(f"n is the number of states, and can be at most {MOST_STATES}, not {n}.")
        features = features_in("by", by)
        seconds = seconds_in("shortest", shortest)
        inquiry = self._inquiry(within, html, model)
        inquiry.go_by(features, whole_clips=True)
        with self._engine() as engine:
            inquiry.store_features(engine, features)
            table = states(inquiry.corpus, inquiry.ranges, n, features, seconds, engine)
        return inquiry.bouts("states", table)
